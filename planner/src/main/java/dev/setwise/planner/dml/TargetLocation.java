package dev.setwise.planner.dml;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Dialect;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.topology.LogicalSchema;
import dev.setwise.topology.SchemaBinding;
import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * The resolved location of a write target.
 *
 * @param label the logical name, such as {@code dm.sales}
 * @param existingTable the existing table, or null
 */
public record TargetLocation(
    String label, Site site, String schema, String name, @Nullable TableReference existingTable) {

  /** Resolves {@code name}, and fails with 25006 if the location is read-only. */
  static TargetLocation of(TableResolver catalog, SqlIdentifier name, boolean lookUpTable) {
    return of(
        catalog,
        name,
        lookUpTable || name.names.size() != 2 ? catalog.findTables(name) : List.of());
  }

  /** Returns the location of {@code name}, given the stored tables that it {@code matches}. */
  static TargetLocation of(
      TableResolver catalog, SqlIdentifier name, List<TableReference> matches) {
    TableReference existingTable = matches.isEmpty() ? null : matches.get(0);
    LogicalSchema schema = catalog.resolveSchema(resolveSchemaName(catalog, name, existingTable));
    if (schema.bindings().size() > 1) {
      throw new SetwiseException(
              SqlState.READ_ONLY_SQL_TRANSACTION,
              "schema " + schema.name() + " is a union, which is read-only")
          .withHint(catalog.describeSchemaBindings(schema.name()));
    }
    SchemaBinding binding = schema.bindings().get(0);
    if (binding.getSite().getProfile().readOnly()) {
      throw new SetwiseException(
              SqlState.READ_ONLY_SQL_TRANSACTION,
              "server " + binding.getSite().getName() + " is read-only")
          .withHint(catalog.describeSchemaBindings(schema.name()));
    }
    String tableName =
        existingTable == null ? Identifier.fromLastPart(name).text() : existingTable.name();
    return new TargetLocation(
        schema.name() + "." + tableName,
        binding.getSite(),
        binding.getPhysicalSchema(),
        tableName,
        existingTable);
  }

  private static Identifier resolveSchemaName(
      TableResolver catalog, SqlIdentifier name, @Nullable TableReference existingTable) {
    List<String> schemas = catalog.getContext().listSchemaNames();
    if (!name.isSimple()) {
      return Identifier.of(name, 0);
    } else if (existingTable == null && schemas.size() != 1) {
      throw new SetwiseException(
              SqlState.UNDEFINED_TABLE,
              "table " + Identifier.fromLastPart(name) + " does not exist")
          .withHint("To create the table, qualify its name with a schema.");
    }
    return new Identifier(
        existingTable == null ? schemas.get(0) : existingTable.logicalSchema(), true);
  }

  public boolean isFile() {
    return site.getProfile().isFileSite();
  }

  Dialect getDialect() {
    return site.getProfile().requireDialect();
  }

  public List<String> getKey() {
    return List.of(site.getName(), schema, name);
  }
}
