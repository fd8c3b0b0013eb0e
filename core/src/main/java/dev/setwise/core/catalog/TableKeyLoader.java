package dev.setwise.core.catalog;

import dev.setwise.core.metadata.TableKeys;
import dev.setwise.spi.Site;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the keys for one scan of a system table, each table's once, and many tables' in bulk. */
final class TableKeyLoader {
  private final Map<List<String>, TableKeys> keysByTable = new HashMap<>();

  void loadKeys(CatalogSchema schema, List<String> tableNames) {
    loadKeys(schema.getSite(), schema.getPhysicalName(), tableNames);
  }

  private void loadKeys(Site site, String physicalSchema, List<String> tableNames) {
    List<String> missingNames =
        tableNames.stream()
            .filter(name -> !keysByTable.containsKey(List.of(site.getName(), physicalSchema, name)))
            .toList();
    Map<String, TableKeys> keys =
        missingNames.isEmpty() ? Map.of() : site.listKeys(physicalSchema, missingNames);
    missingNames.forEach(name ->
        keysByTable.put(
            List.of(site.getName(), physicalSchema, name),
            keys.getOrDefault(name, TableKeys.NONE)));
  }

  TableKeys getKeys(Site site, String physicalSchema, String tableName) {
    loadKeys(site, physicalSchema, List.of(tableName));
    return keysByTable.getOrDefault(
        List.of(site.getName(), physicalSchema, tableName), TableKeys.NONE);
  }

  TableKeys getKeys(CatalogSchema schema, String tableName) {
    return getKeys(schema.getSite(), schema.getPhysicalName(), tableName);
  }
}
