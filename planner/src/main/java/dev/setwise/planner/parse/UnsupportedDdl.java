package dev.setwise.planner.parse;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;

/**
 * Recognizes the DDL and utility statements, and the DDL clauses, that other engines have and the
 * grammar lacks, so that they fail with 0A000 and an alternative instead of a syntax error. No
 * method consumes a token.
 */
final class UnsupportedDdl {
  private static final String NATIVE_SQL = "Send it to a server with EXECUTE AT schema $$ ... $$.";
  private static final String OWN_CLIENT =
      "It cannot run within a transaction, so use the server's own client.";
  private static final String NO_SAVEPOINTS = "End the transaction with COMMIT or ROLLBACK.";

  /** The alternative to each statement, by its first keyword. */
  private static final Map<String, String> STATEMENT_ALTERNATIVES = new HashMap<>();

  static {
    addStatements(
        NATIVE_SQL,
        "CHECKPOINT CLUSTER COMMENT DO FLUSH GRANT IMPORT LOCK NOTIFY OPTIMIZE PRAGMA REASSIGN REFRESH REINDEX REVOKE SECURITY UNLOCK");
    addStatements(OWN_CLIENT, "ATTACH DETACH LISTEN UNLISTEN VACUUM");
    addStatements(NO_SAVEPOINTS, "ABORT RELEASE SAVEPOINT");
    addStatements("Use a JDBC PreparedStatement, or CREATE SUBPLAN.", "DEALLOCATE PREPARE");
    addStatements(
        "Read a query's rows directly, or loop over them with FOR EACH.", "CLOSE FETCH MOVE");
    addStatements("Query information_schema.", "DESC DESCRIBE SHOW");
    addStatements("Qualify table names with their schemas.", "USE");
    addStatements("Open a new session.", "DISCARD RESET");
    addStatements("Use ALTER TABLE ... RENAME TO.", "RENAME");
    addStatements("Use MERGE, or LOAD with UPSERT.", "REPLACE UPSERT");
  }

  /** The words between CREATE, ALTER or DROP and the last word of an object type. */
  private static final Set<String> OBJECT_MODIFIERS =
      splitWords(
          "ACCESS BITMAP CONSTRAINT DATA DEFAULT EDITIONABLE EVENT EXTERNAL FORCE FOREIGN FULLTEXT GLOBAL LARGE LOCAL MATERIALIZED NONEDITIONABLE OR PUBLIC RECURSIVE REPLACE SEARCH SPATIAL TEMP TEMPORARY TEXT UNIQUE UNLOGGED VIRTUAL");

  private static final Set<String> OBJECT_TYPES =
      splitWords(
          "AGGREGATE CAST COLLATION CONFIGURATION CONVERSION DATABASE DICTIONARY DIRECTORY DOMAIN EXTENSION FUNCTION GROUP INDEX LANGUAGE METHOD OBJECT OPERATOR OWNED PACKAGE POLICY PRIVILEGES PROCEDURE PUBLICATION ROLE ROUTINE RULE SCHEMA SEQUENCE SERVER STATISTICS SUBSCRIPTION SYNONYM SYSTEM TABLE TABLESPACE TRIGGER TYPE USER VIEW WRAPPER");

  private static final String SUPPORTED_DDL =
      "CREATE ((TEMP(ORARY)? )?TABLE|(OR REPLACE )?TEMP(ORARY)? VIEW|(UNIQUE )?INDEX|SCHEMA)|ALTER TABLE|DROP (TABLE|VIEW|INDEX)";

  /** The words that begin an unsupported clause of a supported DDL statement. */
  private static final Set<String> CLAUSE_KEYWORDS =
      splitWords(
          "ATTACH AUTHORIZATION AUTOINCREMENT AUTO_INCREMENT CHANGE CHARACTER CLUSTER COLLATE COMMENT COMPRESSION CREATE DEFERRABLE DETACH DISABLE ENABLE ENGINE FORCE INCLUDE INHERIT INHERITS INITIALLY LIKE MATCH MODIFY NO NOLOGGING NOT NULLS OF ON OWNER PARTITION REPLICA RESET SET STORAGE STRICT TABLESPACE UNSIGNED USING VALID VALIDATE VIRTUAL WITH WITHOUT");

  private UnsupportedDdl() {}

  private static Set<String> splitWords(String words) {
    return Set.of(words.split(" "));
  }

  private static void addStatements(String alternative, String keywords) {
    for (String keyword : splitWords(keywords)) {
      STATEMENT_ALTERNATIVES.put(keyword, alternative);
    }
  }

  /** Fails if the next tokens begin a statement that is not supported. */
  static void checkStatement(ParserSupport parser) {
    String keyword = getKeyword(parser, 1);
    switch (keyword) {
      case "CREATE", "ALTER", "DROP" -> checkObjectType(parser);
      case "EXECUTE" ->
          rejectUnless(
              getKeyword(parser, 2).matches("AT|IMMEDIATE"),
              parser,
              keyword,
              "Use CALL for a procedure, or EXECUTE AT for native SQL.");
      case "COPY" ->
          rejectUnless(
              getKeyword(parser, 2).equals("("),
              parser,
              "COPY of a table",
              "Use COPY (query) TO file, or INSERT with a query that reads a file.");
      case "ROLLBACK" ->
          rejectUnless(
              !getKeyword(parser, 2).equals("TO"), parser, "ROLLBACK TO SAVEPOINT", NO_SAVEPOINTS);
      default ->
          rejectUnless(
              !STATEMENT_ALTERNATIVES.containsKey(keyword),
              parser,
              keyword,
              STATEMENT_ALTERNATIVES.getOrDefault(keyword, ""));
    }
  }

  private static void checkObjectType(ParserSupport parser) {
    StringJoiner words = new StringJoiner(" ").add(getKeyword(parser, 1));
    int index = 2;
    while (index < 8 && OBJECT_MODIFIERS.contains(getKeyword(parser, index))) {
      words.add(getKeyword(parser, index++));
    }
    String objectType = getKeyword(parser, index);
    String name = words.add(objectType).toString();
    String alternative =
        switch (objectType) {
          case "VIEW" ->
              name.contains("MATERIALIZED")
                  ? "Use CREATE TABLE AS, or EXECUTE AT schema $$ ... $$."
                  : "Use CREATE OR REPLACE TEMP VIEW or a file in the views directory, or EXECUTE AT schema $$ ... $$.";
          case "FUNCTION", "PACKAGE", "PROCEDURE", "TRIGGER" ->
              "Write its statements in a mapping, with LET and FOR EACH, or send it to its server with EXECUTE AT.";
          case "DATABASE", "SUBSCRIPTION", "SYSTEM", "TABLESPACE" -> OWN_CLIENT;
          case "TABLE" ->
              name.matches("CREATE (GLOBAL|LOCAL) .*") ? "Use CREATE TEMP TABLE." : NATIVE_SQL;
          default -> NATIVE_SQL;
        };
    rejectUnless(
        !OBJECT_TYPES.contains(objectType) || name.matches(SUPPORTED_DDL),
        parser,
        name,
        alternative);
  }

  /** Fails if the next token begins an unsupported clause of {@code construct}. */
  static void checkClause(ParserSupport parser, String construct) {
    String keyword = getKeyword(parser, 1);
    boolean isNotNull = keyword.equals("NOT") && getKeyword(parser, 2).equals("NULL");
    rejectUnless(
        isNotNull || !CLAUSE_KEYWORDS.contains(keyword),
        parser,
        keyword + " in " + construct,
        NATIVE_SQL);
  }

  /** Fails if the next token has the kind {@code tokenKind}, which begins {@code construct}. */
  static void checkKeyword(ParserSupport parser, int tokenKind, String construct) {
    rejectUnless(
        parser.peekTokenKind(1) != tokenKind,
        parser,
        construct,
        construct.endsWith("CONCURRENTLY") ? OWN_CLIENT : NATIVE_SQL);
  }

  /** Fails if the next tokens begin an element of a table other than a column or a constraint. */
  static void checkTableElement(ParserSupport parser) {
    String keyword = getKeyword(parser, 1);
    rejectUnless(
        !isAtIndex(parser),
        parser,
        "an index in ALTER TABLE or after CONSTRAINT",
        "Use CREATE INDEX.");
    rejectUnless(
        !keyword.equals("LIKE"),
        parser,
        "CREATE TABLE with LIKE",
        "Use CREATE TABLE AS ... WITH NO DATA, or EXECUTE AT schema $$ ... $$.");
    rejectUnless(
        !keyword.equals("EXCLUDE") || !getKeyword(parser, 2).matches("USING|\\("),
        parser,
        "an EXCLUDE constraint",
        NATIVE_SQL);
  }

  /** Returns whether the next tokens begin {@code INDEX [name] (columns)}, or its synonym KEY. */
  static boolean isAtIndex(ParserSupport parser) {
    // A column may be named key, and its type's modifier is a number.
    return getKeyword(parser, 1).matches("KEY|INDEX")
        && (getKeyword(parser, 2).equals("(")
            || (getKeyword(parser, 3).equals("(") && parser.isIdentifierToken(4)));
  }

  /** Fails if the next tokens begin an unsupported action of ALTER COLUMN. */
  static void checkColumnChange(ParserSupport parser) {
    String action = getKeyword(parser, 1) + " " + getKeyword(parser, 2);
    rejectUnless(
        !action.matches("(ADD|RESET|RESTART|OPTIONS) .*|(SET|DROP) (?!DATA|DEFAULT|NOT).+"),
        parser,
        "ALTER COLUMN ... " + action.replaceAll("[^A-Z ]+", "").strip(),
        NATIVE_SQL);
  }

  private static String getKeyword(ParserSupport parser, int index) {
    return parser.getToken(index).image.toUpperCase(Locale.ROOT);
  }

  private static void rejectUnless(
      boolean isSupported, ParserSupport parser, String construct, String alternative) {
    if (!isSupported) {
      throw SyntaxError.ofUnsupported(parser.getToken(1), construct, alternative);
    }
  }
}
