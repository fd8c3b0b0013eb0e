package dev.setwise.differential;

import dev.setwise.scripts.TestScript;
import dev.setwise.scripts.TestScript.ScriptBlock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Random tables with edge-case values, each stored at one of a few randomly selected sites. */
final class RandomDataset {
  private static final String CREATE_ENUM_SQL = "CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');\n";
  private static final List<SiteDefinition> SITES =
      List.of(
          new SiteDefinition("pg", "postgresql", false),
          new SiteDefinition("my", "mariadb", false),
          new SiteDefinition("lite", "sqlite", false),
          new SiteDefinition("inbox", "csv", false),
          new SiteDefinition("pgro", "postgresql", true),
          new SiteDefinition("myro", "mariadb", true),
          new SiteDefinition("pg2", "postgresql", false));

  /**
   * The column families that every table has, so that any two tables have several possible join
   * keys.
   */
  private static final List<TypeFamily> COMMON_FAMILIES =
      List.of(TypeFamily.INT, TypeFamily.INT, TypeFamily.TEXT, TypeFamily.DECIMAL);

  record SiteDefinition(String schema, String engine, boolean readOnly) {}

  /** A table whose first column, id, is unique and not null. */
  record GeneratedTable(
      SiteDefinition site,
      String name,
      Map<String, ColumnStorageType> columns,
      List<List<String>> rows) {
    String getQualifiedName() {
      return site.schema() + "." + name;
    }
  }

  final List<GeneratedTable> tables = new ArrayList<>();
  final String zone;
  private final ShrinkableRandom random;
  private final Map<String, String> setupSqlByTable = new HashMap<>();

  RandomDataset(long seed) {
    random = new ShrinkableRandom(seed, Set.of());
    zone = random.pickElement("UTC", "Europe/Berlin", "America/St_Johns");
    List<SiteDefinition> sites = new ArrayList<>();
    for (int i = 1 + random.nextInt(4); i >= 0; i--) {
      sites.add(random.pickElement(SITES));
    }
    // All tables share a few less common families, so that queries compare those types across
    // sites.
    List<TypeFamily> rareFamilies = new ArrayList<>(List.of(TypeFamily.DATE, TypeFamily.TIMESTAMP));
    for (int i = 0; i < 4; i++) {
      rareFamilies.add(random.pickElement(List.of(TypeFamily.values())));
    }
    rareFamilies.add(random.pickElement(TypeFamily.STRUCTURED));
    for (int i = 0; i < 6; i++) {
      GeneratedTable table = generateTable(sites.get(i % sites.size()), "t" + i, rareFamilies);
      tables.add(table);
      setupSqlByTable.put(
          table.name(), table.site().engine().equals("csv") ? "" : generateSetupSql(table));
    }
  }

  private GeneratedTable generateTable(
      SiteDefinition site, String name, List<TypeFamily> rareFamilies) {
    List<ColumnStorageType> availableTypes = ColumnStorageType.listForEngine(site.engine());
    Map<String, ColumnStorageType> columns = new LinkedHashMap<>();
    columns.put("id", availableTypes.get(0));
    List<TypeFamily> families = new ArrayList<>(COMMON_FAMILIES);
    rareFamilies.stream().filter(family -> random.nextBoolean(60)).forEach(families::add);
    for (TypeFamily family : families) {
      List<ColumnStorageType> matchingTypes =
          availableTypes.stream().filter(storage -> storage.family() == family).toList();
      if (!matchingTypes.isEmpty()) {
        String column = family.name().substring(0, 2).toLowerCase(Locale.ROOT) + columns.size();
        columns.put(column, random.pickElement(matchingTypes));
      }
    }
    int rowCount =
        random.pickElement(List.of(0, 1, 3, 4, 5, 6, 6, 7, 7, 8, 8, 9, 9, 10, 10, 12, 12, 20));
    List<List<String>> rows = new ArrayList<>();
    for (int id = 1; id <= rowCount; id++) {
      rows.add(new ArrayList<>(List.of("" + id)));
    }
    for (ColumnStorageType storage : List.copyOf(columns.values()).subList(1, columns.size())) {
      int nullPercent = random.pickElement(List.of(0, 0, 15, 25, 40));
      int distinctCount =
          random.nextBoolean(50) ? Math.min(4, storage.values().size()) : storage.values().size();
      rows.forEach(row ->
          row.add(
              random.nextBoolean(nullPercent)
                  ? null
                  : storage.values().get(random.nextInt(distinctCount))));
    }
    return new GeneratedTable(site, name, columns, rows);
  }

  private String generateSetupSql(GeneratedTable table) {
    String engine = table.site().engine();
    StringJoiner columns = new StringJoiner(", ", "CREATE TABLE " + table.name() + " (", ");\n");
    StringBuilder indexes = new StringBuilder();
    int position = 0;
    for (Map.Entry<String, ColumnStorageType> column : table.columns().entrySet()) {
      String type = column.getValue().declaredType();
      int index = position++;
      boolean hasNoNulls = table.rows().stream().allMatch(row -> row.get(index) != null);
      String constraint =
          hasNoNulls && !type.endsWith("NULL") && random.nextBoolean(60) ? " NOT NULL" : "";
      if (index == 0) {
        constraint =
            random.pickElement(" NOT NULL PRIMARY KEY", " NOT NULL PRIMARY KEY", " UNIQUE", "");
      } else if (random.nextBoolean(35) && !(engine.equals("mariadb") && type.equals("text"))) {
        indexes.append(
            "CREATE INDEX %1$s_%2$s ON %1$s (%2$s);\n".formatted(table.name(), column.getKey()));
      }
      columns.add(column.getKey() + " " + type + constraint);
    }
    String analyze = engine.equals("mariadb") ? "ANALYZE TABLE " : "ANALYZE ";
    return columns
        + buildInsert(table, table.name(), engine)
        + indexes
        + (random.nextBoolean(60) ? analyze + table.name() + ";\n" : "");
  }

  private static String buildInsert(GeneratedTable table, String name, String engine) {
    return table.rows().isEmpty()
        ? ""
        : "INSERT INTO "
            + name
            + " VALUES\n  ("
            + formatRows(table, engine, ", ", "),\n  (")
            + ");\n";
  }

  private static String formatRows(
      GeneratedTable table, String engine, String valueSeparator, String rowSeparator) {
    StringJoiner lines = new StringJoiner(rowSeparator);
    for (List<String> row : table.rows()) {
      StringJoiner line = new StringJoiner(valueSeparator);
      Iterator<String> values = row.iterator();
      table
          .columns()
          .values()
          .forEach(storage -> line.add(storage.formatValue(values.next(), engine)));
      lines.add(line.toString());
    }
    return lines.toString();
  }

  /** Returns the script that creates the tables matching {@code tableFilter} at their sites. */
  TestScript buildSetupScript(Predicate<GeneratedTable> tableFilter) {
    List<ScriptBlock> blocks = new ArrayList<>(List.of(ScriptBlock.of("zone " + zone, "")));
    for (SiteDefinition site : SITES) {
      List<GeneratedTable> siteTables =
          tables.stream()
              .filter(tableFilter)
              .filter(candidate -> candidate.site().equals(site))
              .toList();
      if (siteTables.isEmpty()) {
        continue;
      }
      StringBuilder body = new StringBuilder();
      for (GeneratedTable table : siteTables) {
        if (site.engine().equals("csv")) {
          String header = String.join(",", table.columns().keySet()) + "\n";
          String file = table.name() + ".csv";
          blocks.add(
              ScriptBlock.of(
                  "file " + site.schema() + "/" + file,
                  header + formatRows(table, "csv", ",", "\n")));
          StringJoiner types = new StringJoiner(", ", file + ": {columns: {", "}}\n");
          table
              .columns()
              .forEach((name, storage) -> types.add(name + ": '" + storage.declaredType() + "'"));
          body.append(types);
        }
        body.append(setupSqlByTable.get(table.name()));
      }
      String heading =
          "setup " + site.schema() + " " + site.engine() + (site.readOnly() ? " read_only" : "");
      blocks.add(
          ScriptBlock.of(
              site.engine().equals("csv") ? "files " + site.schema() : heading,
              (body.indexOf(" mood") >= 0 ? CREATE_ENUM_SQL : "") + body));
    }
    return new TestScript(blocks);
  }

  /** Returns the SQL that loads all tables into the reference PostgreSQL database. */
  String buildReferenceSql() {
    StringBuilder sql = new StringBuilder(CREATE_ENUM_SQL);
    for (GeneratedTable table : tables) {
      StringJoiner columns =
          new StringJoiner(", ", "CREATE TABLE " + table.getQualifiedName() + " (", ");\n");
      table.columns().forEach((name, storage) -> columns.add(name + " " + storage.referenceType()));
      sql.append("CREATE SCHEMA IF NOT EXISTS " + table.site().schema() + ";\n")
          .append(columns)
          .append(buildInsert(table, table.getQualifiedName(), "postgresql"));
    }
    return sql.append(
            "ANALYZE "
                + tables.stream()
                    .map(GeneratedTable::getQualifiedName)
                    .collect(Collectors.joining(", ")))
        .toString();
  }
}
