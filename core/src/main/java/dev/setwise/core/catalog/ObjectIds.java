package dev.setwise.core.catalog;

import com.google.common.hash.Hashing;
import dev.setwise.core.type.Identifiers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The OIDs of a catalog's schemas and tables. An OID is a hash of the name, so it is the same in
 * every process and needs no storage. Names whose hashes collide take the following free OIDs in
 * listing order.
 */
public final class ObjectIds {
  /** A table or view with its OID. Its indexes and constraints have the OIDs that follow. */
  record Relation(CatalogSchema schema, String name, long oid) {
    boolean canHaveKeys() {
      return TableConstraint.canHaveConstraints(schema) && !schema.hasContextView(name);
    }

    String getQualifiedName() {
      return Identifiers.quoteUnlessLowerCase(schema.getName())
          + "."
          + Identifiers.quoteUnlessLowerCase(name);
    }
  }

  static final long PG_CATALOG_OID = 11;

  /** The OIDs that clients assume. */
  private static final Map<List<String>, Long> FIXED_OIDS =
      Map.of(
          List.of(PgCatalogTable.SCHEMA), PG_CATALOG_OID,
          List.of(PgCatalogTable.SCHEMA, "pg_type"), 1247L,
          List.of(PgCatalogTable.SCHEMA, "pg_class"), 1259L,
          List.of(PgCatalogTable.SCHEMA, "pg_namespace"), 2615L);

  private static final long FIRST_USER_OID = 16_384;
  static final long OIDS_PER_OBJECT = 128;
  private static final long SLOT_COUNT = (Integer.MAX_VALUE - FIRST_USER_OID) / OIDS_PER_OBJECT;

  private final Catalog catalog;
  private final Map<List<String>, Long> oidsByName = new HashMap<>(FIXED_OIDS);
  private final Set<Long> usedSlots = new HashSet<>();
  private @Nullable List<Relation> relations;

  ObjectIds(Catalog catalog) {
    this.catalog = catalog;
    catalog.listAllSchemas().forEach(this::getSchemaOid);
  }

  /** Returns the OID of a table or view. */
  public static long getRelationOid(Catalog catalog, String schemaName, String tableName) {
    return new ObjectIds(catalog).getRelationOid(schemaName, tableName);
  }

  long getSchemaOid(CatalogSchema schema) {
    return assignOid(List.of(schema.getName()));
  }

  long getRelationOid(String schemaName, String tableName) {
    listRelations();
    return assignOid(List.of(schemaName, tableName));
  }

  List<Relation> listRelations() {
    if (relations == null) {
      relations = new ArrayList<>();
      for (CatalogSchema schema : catalog.listAllSchemas()) {
        for (String name : schema.listTableNames()) {
          relations.add(new Relation(schema, name, assignOid(List.of(schema.getName(), name))));
        }
      }
    }
    return relations;
  }

  private long assignOid(List<String> name) {
    return oidsByName.computeIfAbsent(
        name,
        _ -> {
          long slot =
              Math.floorMod(
                  Hashing.murmur3_32_fixed().hashUnencodedChars(String.join("\0", name)).asInt(),
                  SLOT_COUNT);
          while (!usedSlots.add(slot)) {
            slot = (slot + 1) % SLOT_COUNT;
          }
          return FIRST_USER_OID + slot * OIDS_PER_OBJECT;
        });
  }
}
