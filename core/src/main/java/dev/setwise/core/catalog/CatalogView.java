package dev.setwise.core.catalog;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.schema.Schema;
import org.apache.calcite.schema.impl.AbstractTable;

/** A view of the context. Each call that needs its columns binds its query. */
public final class CatalogView extends AbstractTable {
  private final ViewDefinition definition;
  private final Catalog.ViewBinder viewBinder;

  CatalogView(ViewDefinition definition, Catalog.ViewBinder viewBinder) {
    this.definition = definition;
    this.viewBinder = viewBinder;
  }

  public ViewDefinition getDefinition() {
    return definition;
  }

  /** Returns the columns, which are nullable as in PostgreSQL. Fails if the view is invalid. */
  public List<ColumnProfile> describeColumns() {
    Query query = viewBinder.bindView(definition);
    return IntStream.range(0, query.names().size())
        .mapToObj(i -> ColumnProfile.of(query.names().get(i), query.outputs().get(i).type()))
        .toList();
  }

  /**
   * Returns whether {@code error} is a fault in a view's query, as opposed to the failure of a
   * server, a lock timeout or a cancellation.
   */
  public static boolean isDefinitionError(SetwiseException error) {
    return Stream.of("08", "28", "40", "53", "55", "57").noneMatch(error.sqlState()::startsWith);
  }

  @Override
  public RelDataType getRowType(RelDataTypeFactory typeFactory) {
    Query query = viewBinder.bindView(definition);
    return CalciteTypes.toRowType(typeFactory, query.names(), Column.getTypes(query.outputs()));
  }

  @Override
  public Schema.TableType getJdbcTableType() {
    return Schema.TableType.VIEW;
  }
}
