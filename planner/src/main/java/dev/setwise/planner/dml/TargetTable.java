package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.ColumnWriteMetadata;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table that a statement writes, at a SQL site.
 *
 * @param label its logical name, such as {@code dm.sales}
 * @param columnNames the SQL name of each column; a work table's physical names are generated
 * @param tableReference null for a temp table, and for a table that does not exist yet
 * @param overridesIdentity whether inserted rows may have values for GENERATED ALWAYS identity
 *     columns
 */
public record TargetTable(
    String label,
    TableProfile table,
    List<String> columnNames,
    Dialect dialect,
    TableWriteMetadata writeMetadata,
    @Nullable TableReference tableReference,
    boolean overridesIdentity) {
  public TargetTable(
      String label,
      TableProfile table,
      List<String> columnNames,
      Dialect dialect,
      TableWriteMetadata writeMetadata,
      @Nullable TableReference tableReference) {
    this(label, table, columnNames, dialect, writeMetadata, tableReference, false);
  }

  /** Returns a target whose columns have their stored names. */
  static TargetTable of(
      String label,
      TableProfile table,
      Dialect dialect,
      TableWriteMetadata writeMetadata,
      @Nullable TableReference tableReference) {
    List<String> names = table.columns().stream().map(ColumnProfile::name).toList();
    return new TargetTable(label, table, names, dialect, writeMetadata, tableReference);
  }

  /** Returns this target with OVERRIDING SYSTEM VALUE set to {@code overrides}. */
  public TargetTable withIdentityOverride(boolean overrides) {
    return new TargetTable(
        label, table, columnNames, dialect, writeMetadata, tableReference, overrides);
  }

  /** Returns the clause that precedes the rows of an INSERT, with a trailing space, or empty. */
  String getIdentityOverride() {
    return overridesIdentity ? getWriteDialect().getIdentityOverride() : "";
  }

  public String getSite() {
    return table.site();
  }

  /** Returns the label without its schema. */
  public String getSimpleName() {
    return label.substring(label.indexOf('.') + 1);
  }

  public WriteDialect getWriteDialect() {
    return dialect.writes();
  }

  public String getColumnName(ColumnProfile column) {
    return columnNames.get(table.columns().indexOf(column));
  }

  /** Returns the columns that an INSERT without a column list assigns. */
  public List<ColumnProfile> getVisibleColumns() {
    return table.columns().stream().filter(column -> !column.hidden()).toList();
  }

  public @Nullable ColumnProfile findColumn(Identifier name) {
    List<String> matches = name.findMatches(columnNames);
    return matches.size() == 1 ? table.columns().get(columnNames.indexOf(matches.get(0))) : null;
  }

  public ColumnProfile getColumn(Identifier name) {
    ColumnProfile column = findColumn(name);
    if (column == null) {
      throw new SetwiseException(SqlState.UNDEFINED_COLUMN, label + " has no column " + name)
          .withHint(NameSuggester.suggestName(name.text(), columnNames));
    }
    return column;
  }

  /** Returns the column {@code name}, and fails with 428C9 if it cannot be assigned. */
  public ColumnProfile getWritableColumn(Identifier name) {
    ColumnProfile column = getColumn(name);
    if (writeMetadata.getColumnMetadata(column).generated()) {
      throw new SetwiseException(
          SqlState.GENERATED_ALWAYS,
          "column " + name + " of " + label + " is generated, and cannot be assigned");
    }
    if (!overridesIdentity && writeMetadata.identityColumns().contains(column.name())) {
      throw new SetwiseException(
              SqlState.GENERATED_ALWAYS,
              "column "
                  + name
                  + " of "
                  + label
                  + " is GENERATED ALWAYS AS IDENTITY, and cannot be assigned")
          .withHint("Omit the column, or insert its values with OVERRIDING SYSTEM VALUE.");
    }
    return column;
  }

  /**
   * Returns the expected type of an untyped value assigned to {@code column}, or null if it depends
   * on the value.
   */
  public static @Nullable DataType getExpectedType(ColumnProfile column) {
    return AssignmentCast.isTinyintBoolean(column) ? null : column.type();
  }

  public AssignmentCast createAssignmentCast(
      Column input, ColumnProfile column, boolean parsesText, ZoneId zone) {
    ColumnWriteMetadata columnMetadata = writeMetadata.getColumnMetadata(column);
    Expr value = AssignmentCast.castToColumn(input, column, parsesText, zone);
    return new AssignmentCast(
        getColumnName(column),
        input,
        value,
        columnMetadata.constraints(),
        columnMetadata.guard() != null && !column.nullable());
  }

  /** Returns the assignment cast of each of {@code inputs} to the column at the same index. */
  public List<AssignmentCast> createAssignmentCasts(
      List<Column> inputs, List<ColumnProfile> columns, boolean parsesText, ZoneId zone) {
    return IntStream.range(0, columns.size())
        .mapToObj(i -> createAssignmentCast(inputs.get(i), columns.get(i), parsesText, zone))
        .toList();
  }

  /** Returns a new scan of all columns, followed by the row id columns. */
  public Scan createScan() {
    Map<Column, ColumnProfile> sources = new LinkedHashMap<>();
    for (int i = 0; i < columnNames.size(); i++) {
      sources.put(
          new Column(getSimpleName() + "." + columnNames.get(i), table.columns().get(i).type()),
          table.columns().get(i));
    }
    writeMetadata
        .rowId()
        .forEach(rowIdColumn ->
            sources.put(new Column(rowIdColumn.name(), rowIdColumn.type()), rowIdColumn));
    return new Scan(table, label, sources, null);
  }

  /** Returns the output column of {@code scan} that reads the stored {@code column}. */
  public static Column getScanColumn(Scan scan, ColumnProfile column) {
    for (Map.Entry<Column, ColumnProfile> source : scan.getSourceColumns().entrySet()) {
      if (source.getValue().name().equals(column.name())) {
        return source.getKey();
      }
    }
    throw new IllegalArgumentException(
        "scan of " + scan.getLabel() + " has no column " + column.name());
  }

  /** Returns the columns of {@code scan} under their SQL names, for name resolution. */
  public DmlBinder.RowSource bindRows(DmlBinder binder, String alias, Scan scan) {
    return binder.createRowSource(
        alias,
        tableReference,
        new Query(scan, scan.getColumns().subList(0, columnNames.size()), columnNames));
  }

  /**
   * Returns the columns that identify a row: a unique key, or else a row id. Empty if the table has
   * neither.
   */
  public List<ColumnProfile> getRowIdentity() {
    for (IndexProfile index : table.indexes()) {
      List<ColumnProfile> key = getIndexColumns(index);
      if (index.unique()
          && key.stream()
              .noneMatch(column -> column.nullable() || column.type().kind() == TypeKind.OTHER)) {
        return key;
      }
    }
    return writeMetadata.rowId();
  }

  public List<ColumnProfile> getIndexColumns(IndexProfile index) {
    return table.columns().stream()
        .filter(column -> index.columns().contains(column.name()))
        .toList();
  }

  /** Returns the conditions that each {@code key} column of {@code scan} equals its value. */
  static List<Expr> buildKeyConditions(
      Scan scan, List<ColumnProfile> key, Function<ColumnProfile, ? extends Expr> getValue) {
    return key.stream()
        .map(column ->
            Coercions.buildComparison(
                "=", getScanColumn(scan, column), getValue.apply(column), ZoneOffset.UTC))
        .toList();
  }

  /** Returns the columns of the primary key, or an empty list. */
  List<ColumnProfile> getPrimaryKey() {
    List<String> names =
        table.indexes().stream()
            .filter(IndexProfile::primary)
            .findFirst()
            .map(IndexProfile::columns)
            .orElse(writeMetadata.primaryKey());
    return table.columns().stream().filter(column -> names.contains(column.name())).toList();
  }

  /** Returns the columns of each unique index, and of the primary key. */
  List<List<ColumnProfile>> getUniqueKeys() {
    return Stream.concat(
            Stream.of(getPrimaryKey()),
            table.indexes().stream().filter(IndexProfile::unique).map(this::getIndexColumns))
        .filter(key -> !key.isEmpty())
        .distinct()
        .toList();
  }

  /** Returns whether an inserted row that omits {@code column} may have a value in it. */
  boolean hasDefault(ColumnProfile column) {
    ColumnWriteMetadata metadata = writeMetadata.getColumnMetadata(column);
    return metadata.defaultSql() != null || metadata.generated();
  }

  /** Returns whether the site numbers the inserted rows in {@code column}. */
  boolean isCounter(ColumnProfile column) {
    return column.type().kind().isInteger()
        && writeMetadata.getColumnMetadata(column).autoIncrement();
  }
}
