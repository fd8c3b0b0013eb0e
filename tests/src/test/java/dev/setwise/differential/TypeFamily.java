package dev.setwise.differential;

import java.util.List;

/**
 * A group of types whose values a generated query may combine. Values used in arithmetic are small
 * and exact, so that no evaluation order overflows or rounds; edge-case values are only compared
 * and projected.
 */
enum TypeFamily {
  INT("int", "1", "2", "0", "3", "-1", "5", "7", "12"),
  TEXT(
      "text", "oak", "OAK", "oak ", "öak", "", "Pine", " ", "it's", "a\\b", "5%", "a_b", "🌲", "🍋",
      "10", "007", "É", "z", "a,\"b\""),
  DECIMAL("numeric(8,2)", "1.00", "2.50", "0.00", "-1.25", "3.00", "0.10", "12.99", "-0.05"),
  BOOLEAN("boolean", "true", "false"),
  DATE("date", "2024-02-29", "2024-03-31", "2023-12-31", "2024-01-01", "1969-12-31", "2024-10-27"),
  TIMESTAMP(
      "timestamp",
      "2024-02-29 00:00:00",
      "2024-02-29 23:59:59.999999",
      "2024-03-31 02:30:00",
      "2024-01-01 00:00:00.000001",
      "2024-01-01 00:00:00",
      "1969-12-31 12:00:00.5"),
  FLOAT("double precision", "1", "0.5", "0", "-2.25", "3", "1024", "0.125"),
  HUGE(
      "numeric",
      "1",
      "2147483647",
      "9223372036854775807",
      "-9223372036854775808",
      "9007199254740993",
      "18446744073709551615"),
  ROUGH("double precision", "0.1", "1", "1e300", "-1e-300", "0.30000000000000004"),
  CHAR("char(4)", "oak", "OAK", "", "z", "öak", "10"),
  INSTANT(
      "timestamptz",
      "2024-03-31 00:59:59.999999+00",
      "2024-03-31 01:00:00+00",
      "2024-10-27 00:30:00+00",
      "2024-10-27 01:30:00+00",
      "2023-12-31 23:30:00+00"),
  TIME("time", "00:00:00", "12:30:00", "23:59:59.999999", "08:00:00.000100"),
  INTERVAL("interval", "1 day", "2 mons", "-00:00:00.000001", "36:00:00", "1 year 3 days"),
  UUID(
      "uuid",
      "00000001-0000-1000-8000-000000000009",
      "00000002-0000-1000-8000-000000000001",
      "ffffffff-ffff-4fff-8fff-ffffffffffff",
      "7fffffff-0000-4000-8000-000000000000"),
  BYTES("bytea", "\\x00", "\\x", "\\x6f616b", "\\x4f414b", "\\xff00", "\\x0000"),
  MOOD("", "sad", "ok", "glad"),
  // Equal documents have the same text, so that it does not matter which one a group returns.
  JSON(
      "jsonb",
      "{\"a\": 1, \"oak\": [1, \"oak\"]}",
      "[1, \"oak\", null]",
      "{\"a\": {\"a\": \"Ö\\n\"}, \"b\": null}",
      "\"oak\"",
      "{}",
      "[]",
      "null",
      "-2.5",
      "true",
      "[{\"a\": 1}, [10]]",
      "\"Pine\""),
  INTS("int[]", "{1,2}", "{1}", "{}", "{10,NULL}", "{2,1,2}", "{-1}"),
  TEXTS("text[]", "{oak,a}", "{OAK}", "{}", "{oak,NULL}", "{\"oak \",\"\",öak}", "{a}");

  static final List<TypeFamily> STRUCTURED = List.of(JSON, INTS, TEXTS);

  /** The type that a literal is cast to. */
  final String sqlType;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  final List<String> values;

  TypeFamily(String sqlType, String... values) {
    this.sqlType = sqlType;
    this.values = List.of(values);
  }
}
