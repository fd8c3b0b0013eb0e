package dev.setwise.bench;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** An assignment of each table of a {@link TpcDataset} to a site. */
record TablePlacement(String name, Map<String, SiteKind> sites) {
  /** The kind of site that stores a table. */
  enum SiteKind {
    POSTGRESQL,
    MARIADB,
    FILES
  }

  /** Creates the standard placement, in which every table that is not listed is a CSV file. */
  static TablePlacement createStandard(
      List<String> tables, Set<String> postgresqlTables, Set<String> mariadbTables) {
    Map<String, SiteKind> sites = new TreeMap<>();
    tables.forEach(table -> sites.put(table, SiteKind.FILES));
    postgresqlTables.forEach(table -> sites.put(table, SiteKind.POSTGRESQL));
    mariadbTables.forEach(table -> sites.put(table, SiteKind.MARIADB));
    return new TablePlacement("standard", sites);
  }

  /**
   * Creates a placement from {@code seed}. {@code largeTables} stay in databases, because Trino
   * keeps a file's rows in memory.
   */
  static TablePlacement createRandom(long seed, List<String> tables, Set<String> largeTables) {
    SplittableRandom random = new SplittableRandom(seed);
    Map<String, SiteKind> sites = new TreeMap<>();
    for (String table : tables) {
      sites.put(table, SiteKind.values()[random.nextInt(largeTables.contains(table) ? 2 : 3)]);
    }
    return new TablePlacement("seed" + seed, sites);
  }

  List<String> getTables(SiteKind site) {
    return sites.keySet().stream().filter(table -> sites.get(table) == site).toList();
  }

  /** Returns a context with one logical schema per table, named after the table. */
  Map<String, String> buildContext(Map<SiteKind, String> bindings) {
    Map<String, String> context = new TreeMap<>();
    sites.forEach((table, site) -> context.put(table, bindings.get(site)));
    return context;
  }
}
