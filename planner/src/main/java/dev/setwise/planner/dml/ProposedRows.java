package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The rows that an INSERT ... ON CONFLICT proposes, with the columns by which they conflict on each
 * unique key.
 */
record ProposedRows(BufferedRelation rows, List<ConflictKey> keys) {
  /**
   * One unique key of the target.
   *
   * @param storedValues the values by which a proposed row joins its conflicting target row
   * @param groupColumns the columns on which two proposed rows are equal if they conflict. One is
   *     NULL if the row cannot conflict.
   */
  record ConflictKey(Map<ColumnProfile, Column> storedValues, List<Column> groupColumns) {
    List<Expr> buildConditions(Scan scan) {
      return TargetTable.buildKeyConditions(
          scan,
          List.copyOf(storedValues.keySet()),
          column -> Objects.requireNonNull(storedValues.get(column)));
    }
  }

  static ProposedRows of(
      ExecutionContext executionContext,
      BoundUpsert upsert,
      List<List<ColumnProfile>> uniqueKeys,
      BufferedRelation rows) {
    ProposedRows proposed = new ProposedRows(rows, List.of());
    for (List<ColumnProfile> key : uniqueKeys) {
      proposed = proposed.addKey(executionContext, upsert, key);
    }
    return proposed;
  }

  /**
   * Adds a key. If its index compares text under a collation, such as a case-insensitive one, the
   * site adds the stored spelling of each proposed key, and numbers the groups of equal keys.
   */
  private ProposedRows addKey(
      ExecutionContext executionContext, BoundUpsert upsert, List<ColumnProfile> key) {
    TargetTable target = upsert.findTarget();
    Map<ColumnProfile, Column> storedValues = new LinkedHashMap<>();
    List<Column> groupColumns = new ArrayList<>();
    List<Column> columns = new ArrayList<>(rows.getColumns());
    StringJoiner selectList = new StringJoiner(", ");
    StringJoiner conditions = new StringJoiner(" AND ");
    for (ColumnProfile column : key) {
      Column value = upsert.getExcluded(column);
      String proposedSql = "f." + target.dialect().quoteIdentifier("c" + columns.indexOf(value));
      String storedSql = "t." + target.dialect().quoteIdentifier(column.name());
      UnaryOperator<String> collate =
          target.writeMetadata().getColumnMetadata(column).collationKey();
      conditions.add(
          storedSql + " = " + (collate == null ? proposedSql : collate.apply(proposedSql)));
      if (collate == null) {
        storedValues.put(column, value);
        groupColumns.add(value);
        continue;
      }
      selectList.add(
          target.dialect().writeColumnRead(column, storedSql) + " AS c" + columns.size());
      columns.add(new Column("stored_key", column.type()));
      storedValues.put(column, columns.getLast());
      selectList.add(
          "CASE WHEN %s IS NOT NULL THEN dense_rank() OVER (ORDER BY %s) END AS c%d"
              .formatted(proposedSql, collate.apply(proposedSql), columns.size()));
      columns.add(new Column("key_group", DataType.BIGINT));
      groupColumns.add(columns.getLast());
    }
    List<ConflictKey> allKeys =
        Stream.concat(keys.stream(), Stream.of(new ConflictKey(storedValues, groupColumns)))
            .toList();
    if (selectList.length() == 0) {
      return new ProposedRows(rows, allKeys);
    }
    Scan flow =
        executionContext.materializeRows(
            rows.toRel(), rows.getColumns(), List.of(), target.getSite());
    String sql =
        "(SELECT f.*, %s FROM %s f LEFT JOIN %s t ON %s)"
            .formatted(
                selectList,
                flow.getTableProfile().reference(),
                target.table().reference(),
                conditions);
    TableProfile annotated =
        TableProfile.ofWorkTable(target.getSite(), "proposed", sql, Column.getTypes(columns));
    Scan scan =
        Scan.of(
            annotated.withContents(annotated.columns(), (double) rows.getRowCount()),
            "proposed",
            columns);
    return new ProposedRows(BufferedRelation.of(executionContext, scan, columns), allKeys);
  }

  /** Returns false only if no two rows conflict with each other. */
  boolean mayHaveDuplicates() {
    return rows.getRowCount() > 1
        && (!rows.isInMemory() || keys.stream().anyMatch(this::mayHaveDuplicates));
  }

  private boolean mayHaveDuplicates(ConflictKey key) {
    if (!key.groupColumns().stream().map(Column::type).allMatch(KeyValues::supportsType)) {
      return true;
    }
    Set<Object> seenKeys = new HashSet<>();
    try (RowStream stream = rows.readRows(key.groupColumns())) {
      for (RowBatch batch = stream.readNextBatch(); batch != null; batch = stream.readNextBatch()) {
        List<ColumnVector> vectors =
            IntStream.range(0, batch.getColumnCount()).mapToObj(batch::getColumn).toList();
        for (int row = 0; row < batch.getRowCount(); row++) {
          Object value = KeyValues.getKey(vectors, row);
          if (value != null && !seenKeys.add(value)) {
            return true;
          }
        }
      }
    }
    return false;
  }
}
