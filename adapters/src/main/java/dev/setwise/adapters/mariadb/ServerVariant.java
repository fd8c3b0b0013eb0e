package dev.setwise.adapters.mariadb;

import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The two supported server products, and the settings in which their statements differ. */
enum ServerVariant {
  /**
   * MariaDB. Join cache level 6 uses a hash join if there is no index and, unlike levels 3 and 4,
   * keeps an index join if there is one. The subquery cache is off because it would return the
   * result for {@code OAK} for {@code oak}. Split materialization is off because it drops the NULL
   * group of a grouped derived table.
   */
  MARIADB(
      "MariaDB",
      "utf8mb4_nopad_bin",
      "Aria",
      """
      sql_mode = CONCAT_WS(',', %s, 'SIMULTANEOUS_ASSIGNMENT'),
      join_cache_level = 6, max_error_count = 1024,
      optimizer_switch = 'subquery_cache=off,split_materialized=off',
      join_buffer_space_limit = CAST(GREATEST(@@join_buffer_space_limit, 67108864) AS UNSIGNED),
      tmp_memory_table_size = CAST(GREATEST(@@tmp_memory_table_size, 67108864) AS UNSIGNED)\
      """),

  /**
   * MySQL. The range optimizer's memory is unlimited, because above the default limit a long IN
   * list causes a full table scan. The depth of a recursion is unlimited, as in PostgreSQL.
   */
  MYSQL(
      "MySQL",
      "utf8mb4_0900_bin",
      "InnoDB",
      """
      sql_mode = CONCAT_WS(',', %s),
      information_schema_stats_expiry = 0, range_optimizer_max_mem_size = 0,
      cte_max_recursion_depth = 4294967295,
      tmp_table_size = CAST(GREATEST(@@tmp_table_size, 67108864) AS UNSIGNED)\
      """);

  final String engine;

  /** The NO PAD collation that compares by code point. */
  final String binaryCollation;

  /** The storage engine of temporary tables. */
  final String tempTableEngine;

  /** The session variables that are specific to this product. */
  final String sessionSettings;

  ServerVariant(
      String engine, String binaryCollation, String tempTableEngine, String sessionSettings) {
    this.engine = engine;
    this.binaryCollation = binaryCollation;
    this.tempTableEngine = tempTableEngine;
    this.sessionSettings = sessionSettings.formatted(listSqlModes());
  }

  /**
   * Lists the SQL modes that exact writes require, and those of the server's modes that affect the
   * results of views, defaults and generated columns. The other modes affect syntax, which the
   * server has already applied to stored definitions, or would change the values that Setwise reads
   * and writes.
   */
  private static String listSqlModes() {
    return Stream.of(
            "ALLOW_INVALID_DATES",
            "ERROR_FOR_DIVISION_BY_ZERO",
            "NO_UNSIGNED_SUBTRACTION",
            "NO_ZERO_DATE",
            "NO_ZERO_IN_DATE",
            "TIME_ROUND_FRACTIONAL",
            "TIME_TRUNCATE_FRACTIONAL")
        .map(mode -> "IF(FIND_IN_SET('%1$s', @@sql_mode), '%1$s', NULL)".formatted(mode))
        .collect(
            Collectors.joining(
                ", ", "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO', ", ""));
  }

  /**
   * Returns whether {@code collation} is the binary collation of either product. Each product has
   * only one of the two.
   */
  static boolean isBinaryCollation(@Nullable String collation) {
    return MARIADB.binaryCollation.equals(collation) || MYSQL.binaryCollation.equals(collation);
  }

  MariaDbDialect getDialect() {
    return this == MYSQL ? MariaDbDialect.MYSQL : MariaDbDialect.INSTANCE;
  }
}
