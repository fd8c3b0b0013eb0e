package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.catalog.SystemSite;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;

/** Builds the scans of stored tables. */
final class TableScanBuilder {
  private static final String SOURCE_COLUMN = "_source";

  private final BindState state;

  TableScanBuilder(BindState state) {
    this.state = state;
  }

  /** Returns the union of a table's scans at every binding of its schema, or a view's rows. */
  BoundRelation buildScans(List<TableReference> tableReferences, String alias, SqlNode node) {
    View view = tableReferences.getFirst().view();
    if (view != null) {
      return ViewExpander.expandView(state, view, node);
    }
    if (tableReferences.size() == 1) {
      return buildScan(tableReferences.get(0), alias, node);
    }
    List<BoundRelation> inputs = new ArrayList<>();
    for (TableReference tableReference : tableReferences) {
      BoundRelation input = buildScan(tableReference, alias, node);
      Column source = new Column(SOURCE_COLUMN, DataType.TEXT);
      Rel rel =
          Project.appendColumns(
              input.rel(), Map.of(source, Literal.of(tableReference.site().getName())));
      List<BoundField> fields = alignFields(tableReference, input.fields(), tableReferences.get(0));
      if (fields.stream().noneMatch(field -> field.name().equals(SOURCE_COLUMN))) {
        fields.add(new BoundField(SOURCE_COLUMN, source, null, null, true));
      }
      inputs.add(BoundRelation.of(rel, fields));
    }
    return new SetOperationBinder(state)
        .buildUnionAll(inputs, Collections.nCopies(inputs.size(), node), SqlKind.UNION);
  }

  /**
   * Returns {@code fields} in the column order of the first binding, which must have the same
   * columns.
   */
  private List<BoundField> alignFields(
      TableReference tableReference, List<BoundField> fields, TableReference firstReference) {
    RangeVariable range = new RangeVariable("", null, fields, true);
    Set<BoundField> unmatched = Collections.newSetFromMap(new IdentityHashMap<>());
    unmatched.addAll(fields);
    List<BoundField> aligned = new ArrayList<>();
    for (ColumnProfile column : firstReference.table().columns()) {
      BoundField field =
          RangeVariable.findField(List.of(range), new Identifier(column.name(), false));
      if (field != null) {
        unmatched.remove(field);
        aligned.add(field);
      } else if (column.hidden()) {
        aligned.add(
            new BoundField(
                column.name(), fields.get(0).column(), null, Literal.ofNull(column.type()), true));
      } else {
        throw createColumnMismatchError(tableReference, column.name());
      }
    }
    for (BoundField field : fields) {
      if (!field.hidden() && unmatched.contains(field)) {
        throw createColumnMismatchError(firstReference, field.name());
      }
    }
    return aligned;
  }

  private SetwiseException createColumnMismatchError(TableReference tableReference, String column) {
    return new SetwiseException(
            SqlState.UNDEFINED_COLUMN,
            tableReference.getQualifiedName()
                + " has no column \""
                + column
                + "\" at "
                + tableReference.site().getName())
        .withHint(
            state.tableResolver.describeSchemaBindings(tableReference.logicalSchema())
                + " Their tables must have the same columns.");
  }

  private BoundRelation buildScan(TableReference tableReference, String alias, SqlNode node) {
    state.addTableReference(tableReference);
    TableProfile table = tableReference.table();
    Map<Column, ColumnProfile> sources = new LinkedHashMap<>();
    Map<Column, ColumnProfile> rawTextSources = new LinkedHashMap<>();
    List<BoundField> fields = new ArrayList<>();
    for (ColumnProfile storedColumn : table.columns()) {
      Column column = new Column(alias + "." + storedColumn.name(), storedColumn.type());
      sources.put(column, storedColumn);
      Column rawTextColumn = null;
      if (table.textFile() && !storedColumn.type().kind().isText()) {
        rawTextColumn = new Column(column.getName(), DataType.TEXT);
        rawTextSources.put(rawTextColumn, storedColumn.toTextColumn());
      }
      fields.add(
          new BoundField(storedColumn.name(), column, rawTextColumn, null, storedColumn.hidden()));
    }
    recordPrimaryKey(table, sources);
    sources.putAll(rawTextSources);
    Map<Column, Expr> equivalentColumns = extractEquivalentColumns(table, sources);
    Rel scan =
        SystemSite.isAlwaysEmpty(table)
            ? new Values(List.copyOf(sources.keySet()), List.of())
            : state.recordSourceSpan(
                new Scan(table, tableReference.getQualifiedName(), sources, null), node);
    return BoundRelation.of(state.appendColumns(scan, equivalentColumns), fields);
  }

  /**
   * Removes from {@code sources} each column that always equals another, and returns it as a
   * projection, so that a filter on either column applies to both.
   */
  private static Map<Column, Expr> extractEquivalentColumns(
      TableProfile table, Map<Column, ColumnProfile> sources) {
    Map<Column, Expr> equivalentColumns = new LinkedHashMap<>();
    for (Map.Entry<Column, ColumnProfile> source : sources.entrySet()) {
      String equivalentName = SystemSite.findEquivalentColumn(table, source.getValue().name());
      if (equivalentName != null) {
        sources.forEach((column, storedColumn) -> {
          if (storedColumn.name().equals(equivalentName)) {
            equivalentColumns.put(source.getKey(), column);
          }
        });
      }
    }
    sources.keySet().removeAll(equivalentColumns.keySet());
    return equivalentColumns;
  }

  private void recordPrimaryKey(TableProfile table, Map<Column, ColumnProfile> sources) {
    for (IndexProfile index : table.indexes()) {
      if (index.primary()) {
        List<Column> key = new ArrayList<>();
        sources.forEach((column, storedColumn) -> {
          // SQLite allows NULL in the primary key of several rows.
          if (!storedColumn.nullable() && index.columns().contains(storedColumn.name())) {
            key.add(column);
          }
        });
        if (key.size() == index.columns().size()) {
          sources.keySet().forEach(column -> state.primaryKeys.put(column, key));
        }
      }
    }
  }
}
