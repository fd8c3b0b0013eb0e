package dev.setwise.core.catalog;

import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Selects the site that evaluates the built-ins which Setwise does not implement. */
public final class FunctionSites {
  private FunctionSites() {}

  /**
   * Returns the first site that has a function catalog, among {@code preferredSiteNames} and then
   * in topology order, or null.
   */
  public static @Nullable Site findSite(Catalog catalog, Collection<String> preferredSiteNames) {
    Map<String, PhysicalSchema> schemasBySite = new LinkedHashMap<>();
    for (CatalogSchema schema : catalog.listLogicalSchemas()) {
      schema
          .getPhysicalSchemas()
          .forEach(binding -> schemasBySite.putIfAbsent(binding.getSiteName(), binding));
    }
    Set<String> siteNames = new LinkedHashSet<>(preferredSiteNames);
    siteNames.addAll(schemasBySite.keySet());
    for (String name : siteNames) {
      try {
        PhysicalSchema schema = schemasBySite.get(name);
        if (schema != null && schema.getSite().getFunctionCatalog() != null) {
          return schema.getSite();
        }
      } catch (SetwiseException _) {
        // The statement that uses a misconfigured server reports the error.
      }
    }
    return null;
  }
}
