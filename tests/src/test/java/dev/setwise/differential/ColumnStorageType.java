package dev.setwise.differential;

import java.util.ArrayList;
import java.util.List;

/**
 * A column type at one site, with its sample values.
 *
 * @param declaredType the type at the site
 * @param referenceType the type that stores the same values in the reference PostgreSQL database
 */
record ColumnStorageType(
    TypeFamily family, String declaredType, String referenceType, List<String> values) {
  /**
   * Each line lists the engines, the family, the declared type, and optionally a different
   * reference type and different sample values.
   */
  private static final String DEFINITIONS =
      """
      postgresql mariadb csv | INT | int
      postgresql mariadb csv | INT | bigint
      postgresql mariadb | INT | smallint
      mariadb | INT | tinyint | smallint
      mariadb | INT | int unsigned | bigint | 0;1;2;3;7
      sqlite | INT | INTEGER | bigint
      postgresql mariadb sqlite csv | TEXT | varchar(12)
      postgresql mariadb sqlite csv | TEXT | text
      postgresql | TEXT | text COLLATE "en-US-x-icu" | text
      mariadb | TEXT | varchar(12) COLLATE utf8mb4_bin | varchar(12)
      mariadb | TEXT | varchar(12) CHARACTER SET latin1 | varchar(12) | oak;OAK;oak ;öak;;É;10
      sqlite | TEXT | text COLLATE NOCASE | text
      postgresql mariadb sqlite csv | DECIMAL | decimal(8,2)
      postgresql mariadb csv | DECIMAL | decimal(22,4) | | 1;2.5;0;-1.25;0.0001;12.9876
      postgresql | DECIMAL | numeric | | 1;1.000;2.5;0;-1.25;0.0001;3.00
      postgresql sqlite csv | BOOLEAN | boolean
      postgresql mariadb sqlite csv | DATE | date
      postgresql sqlite csv | TIMESTAMP | timestamp
      mariadb | TIMESTAMP | datetime(6) | timestamp
      postgresql mariadb sqlite csv | FLOAT | double precision
      postgresql | FLOAT | real
      mariadb | FLOAT | float | real
      postgresql mariadb sqlite csv | HUGE | bigint | | 1;2147483647;9223372036854775807;-9223372036854775808;9007199254740993
      postgresql mariadb | HUGE | int | | 1;2147483647;-2147483648
      mariadb | HUGE | bigint unsigned | numeric(20,0) | 1;9223372036854775807;18446744073709551615;9007199254740993
      postgresql mariadb csv | HUGE | decimal(38,10) | | 1;18446744073709551615;9007199254740992.9999999999;-0.0000000001
      postgresql | HUGE | numeric | | 1.0;9223372036854775807;1e40;0.00000000000000000000000000000000000000001;-9223372036854775808
      postgresql mariadb sqlite csv | ROUGH | double precision
      postgresql | ROUGH | real | | 0.1;1;NaN;Infinity;-Infinity;16777216
      postgresql mariadb | CHAR | char(4)
      postgresql csv | INSTANT | timestamptz
      mariadb | INSTANT | timestamp(6) NULL | timestamptz
      postgresql csv | TIME | time
      mariadb | TIME | time(6) | time
      postgresql | INTERVAL | interval
      postgresql mariadb csv | UUID | uuid
      postgresql | BYTES | bytea
      mariadb | BYTES | varbinary(8) | bytea
      sqlite | BYTES | blob | bytea
      postgresql | MOOD | mood
      postgresql csv | JSON | jsonb
      postgresql | INTS | int[]
      postgresql | TEXTS | text[]
      mariadb | TEXT | enum('z', 'oak', '10', 'Pine') | varchar(4) | oak;z;10;Pine
      """;

  static List<ColumnStorageType> listForEngine(String engine) {
    List<ColumnStorageType> storageTypes = new ArrayList<>();
    for (String line : DEFINITIONS.lines().toList()) {
      String[] cells = (line + " | |").split(" ?\\| ?", -1);
      boolean unsupported =
          Boolean.getBoolean("setwise.mysql")
              && engine.equals("mariadb")
              && cells[2].equals("uuid");
      if (cells[0].contains(engine) && !unsupported) {
        TypeFamily family = TypeFamily.valueOf(cells[1]);
        storageTypes.add(
            new ColumnStorageType(
                family,
                cells[2],
                cells[3].isEmpty() ? cells[2] : cells[3],
                cells[4].isEmpty() ? family.values : List.of(cells[4].split(";"))));
      }
    }
    return storageTypes;
  }

  static String quoteLiteral(String value) {
    return "'" + value.replace("'", "''") + "'";
  }

  /** Formats {@code value} for {@code engine}, as an INSERT literal or a CSV field. */
  String formatValue(String value, String engine) {
    if (engine.equals("csv")) {
      return value == null
          ? ""
          : (family == TypeFamily.TEXT || family == TypeFamily.JSON)
              ? '"' + value.replace("\"", "\"\"") + '"'
              : value;
    }
    if (value == null || engine.equals("postgresql")) {
      return value == null ? "NULL" : quoteLiteral(value);
    }
    return switch (family) {
      case INT, DECIMAL, FLOAT, HUGE, ROUGH, BOOLEAN -> value;
      case BYTES -> "X" + quoteLiteral(value.substring(2));
      case INSTANT -> quoteLiteral(value.replace("+00", ""));
      default -> quoteLiteral(engine.equals("mariadb") ? value.replace("\\", "\\\\") : value);
    };
  }
}
