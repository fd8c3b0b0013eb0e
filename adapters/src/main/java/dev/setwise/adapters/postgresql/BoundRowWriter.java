package dev.setwise.adapters.postgresql;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.sql.BindParameters;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Writes the keys and rows that a statement receives as array parameters. */
final class BoundRowWriter {
  private static final int MAX_LINEAR_LIST_SIZE = 20;

  private final PostgresDialect dialect;

  BoundRowWriter(PostgresDialect dialect) {
    this.dialect = dialect;
  }

  String writeKeyFilter(List<SqlFragment> key, RowBatch keys, BindParameters binds) {
    List<List<@Nullable Object>> columns = new ArrayList<>();
    key.forEach(term -> columns.add(new ArrayList<>(keys.getRowCount())));
    for (int row = 0; row < keys.getRowCount(); row++) {
      if (canMatchKey(keys, row)) {
        for (int i = 0; i < key.size(); i++) {
          columns.get(i).add(keys.getColumn(i).getObject(row));
        }
      }
    }
    SqlFragment firstKey = key.get(0);
    // Before version 14, a scan compares each row with every list element.
    boolean useAnyArray = dialect.version >= 14 || keys.getRowCount() <= MAX_LINEAR_LIST_SIZE;
    if (key.size() == 1 && firstKey.getKind() != TypeKind.OTHER && useAnyArray) {
      String array = bindArray(firstKey.getType(), columns.get(0), binds);
      String exactSql = "(" + dialect.writeEqualityKey(firstKey) + " = ANY (" + array + "))";
      return PostgresDialect.buildIndexPredicate(
          firstKey,
          exactSql,
          " = ANY ",
          "(" + PostgresDialect.convertToColumnCollation(firstKey, array, "[]") + ")");
    }
    List<DataType> types = key.stream().map(SqlFragment::getType).toList();
    StringJoiner predicates = new StringJoiner(" AND ");
    for (int i = 0; i < key.size(); i++) {
      SqlFragment item = new SqlFragment("k.c" + i, new Column("key", types.get(i)));
      predicates.add(dialect.writeComparison("=", key.get(i), item));
    }
    return "EXISTS (SELECT 1 FROM "
        + buildUnnest(types, columns, "k", binds)
        + " WHERE "
        + predicates
        + ")";
  }

  private static boolean canMatchKey(RowBatch keys, int row) {
    for (int i = 0; i < keys.getColumnCount(); i++) {
      ColumnVector vector = keys.getColumn(i);
      if (!vector.isPacked()
          && vector.getObject(row) instanceof String text
          && text.indexOf('\0') >= 0) {
        return false;
      }
    }
    return true;
  }

  String writeBoundRows(BufferedValues rows, String alias, BindParameters binds) {
    if (rows.getColumns().isEmpty()) {
      return "generate_series(1, " + rows.countRows() + ") " + alias;
    }
    List<List<@Nullable Object>> columns = new ArrayList<>();
    for (int i = 0; i < rows.getColumns().size(); i++) {
      columns.add(rows.getColumnValues(i));
    }
    String item = buildUnnest(Column.getTypes(rows.getColumns()), columns, alias, binds);
    // DISTINCT ON removes no row. It tells the planner that a hash table of these rows has no
    // collisions; otherwise it hashes the other input, however large.
    return rows.getUniqueColumnIndex() < 0
        ? item
        : "(SELECT DISTINCT ON (c%d) * FROM %s) %s"
            .formatted(rows.getUniqueColumnIndex(), item, alias);
  }

  /**
   * Builds an unnest of one array per column. Arrays cannot be nested, so an OTHER value is bound
   * as text and cast afterwards.
   */
  private String buildUnnest(
      List<DataType> types,
      List<List<@Nullable Object>> columns,
      String alias,
      BindParameters binds) {
    StringJoiner arrays = new StringJoiner(", ", "unnest(", ") " + alias);
    StringJoiner names = new StringJoiner(", ", "(", ")");
    StringJoiner casts = new StringJoiner(", ");
    boolean hasOpaqueType = false;
    for (int i = 0; i < types.size(); i++) {
      DataType type = types.get(i);
      hasOpaqueType |= type.kind() == TypeKind.OTHER;
      arrays.add(
          bindArray(type.kind() == TypeKind.OTHER ? DataType.TEXT : type, columns.get(i), binds));
      names.add("c" + i);
      casts.add(
          PostgresDialect.formatCast("c" + i, dialect.getUnconstrainedTypeName(type))
              + " AS c"
              + i);
    }
    String item = arrays + names.toString();
    return hasOpaqueType ? "(SELECT " + casts + " FROM " + item + ") " + alias : item;
  }

  private String bindArray(DataType element, List<@Nullable Object> values, BindParameters binds) {
    return PostgresDialect.formatCast(
        binds.addArray(element, values), dialect.getUnconstrainedTypeName(element) + "[]");
  }
}
