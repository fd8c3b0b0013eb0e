package dev.setwise.adapters.postgresql;

import dev.setwise.spi.FunctionCatalog.ResultKind;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the overloads of a function or operator, and the properties of a type. */
final class RoutineCatalog {
  /**
   * One overload.
   *
   * @param volatility its {@code provolatile} or, for an aggregate, that of its support functions
   * @param hasEmptyInputResult whether it is an aggregate that may return a value for no rows
   * @param isSearchOperator whether an index can evaluate it, and it is not a pattern match
   * @param columnNames the names of its OUT parameters
   */
  record Routine(
      String name,
      boolean builtIn,
      ResultKind kind,
      char volatility,
      List<Long> parameterTypes,
      int defaultCount,
      boolean variadic,
      boolean hasEmptyInputResult,
      boolean isSearchOperator,
      List<String> columnNames) {
    boolean acceptsArgumentCount(int count) {
      return count >= parameterTypes.size() - defaultCount
          && (variadic || count <= parameterTypes.size());
    }
  }

  /** A result column, with its {@code atttypmod}, or -1. */
  record Field(String name, int modifier) {}

  /** A type. {@code hasVolatileCast} is true if a cast to it calls a volatile function. */
  record TypeEntry(boolean builtIn, boolean isPseudoType, boolean hasVolatileCast) {}

  private static final String ROUTINES_SQL =
      """
      SELECT p.proname, o.oid < 16384, p.prokind, p.proretset,
        greatest(p.provolatile::text, (SELECT max(provolatile::text) FROM pg_catalog.pg_proc
          WHERE oid IN (a.aggtransfn, a.aggfinalfn, a.aggmtransfn, a.aggminvtransfn, a.aggmfinalfn))),
        p.proargtypes::oid[]::bigint[], p.pronargdefaults, p.provariadic <> 0,
        a.aggkind = 'h' OR a.agginitval IS NOT NULL OR (a.aggfinalfn::oid <> 0 AND p.oid >= 16384),
        ARRAY(SELECT coalesce(name, '') FROM unnest(p.proargnames, p.proargmodes) u(name, mode)
          WHERE mode IN ('o', 'b', 't')),
        %s
      FROM pg_catalog.%s o JOIN pg_catalog.pg_proc p ON p.oid = o.%s AND p.prokind <> 'p'
        LEFT JOIN pg_catalog.pg_aggregate a ON a.aggfnoid = p.oid
      WHERE %s\
      """;

  private static final String SEARCH_OPERATOR_SQL =
      "o.oprname !~ '~' AND EXISTS (SELECT FROM pg_catalog.pg_amop WHERE amopopr = o.oid AND amoppurpose = 's')";

  private static final String TYPE_SQL =
      """
      SELECT o.oid < 16384, o.typtype = 'p',
        EXISTS (SELECT FROM pg_catalog.pg_cast c JOIN pg_catalog.pg_proc p ON p.oid = c.castfunc
          WHERE c.casttarget IN (o.oid, o.typarray, o.typbasetype) AND p.provolatile = 'v')
      FROM pg_catalog.pg_type o WHERE %s\
      """;

  private static final String FIELDS_SQL =
      """
      SELECT attname, atttypmod FROM pg_catalog.pg_attribute
      WHERE attrelid = (SELECT typrelid FROM pg_catalog.pg_type WHERE oid = %d)
        AND attnum > 0 AND NOT attisdropped ORDER BY attnum\
      """;

  private final TypeProbe probe;

  RoutineCatalog(TypeProbe probe) {
    this.probe = probe;
  }

  List<Routine> listFunctions(String schema, String name) {
    return probe.queryRows(
        ROUTINES_SQL.formatted("false", "pg_proc", "oid", buildNameFilter("pro", schema, name)),
        RoutineCatalog::readRoutine);
  }

  List<Routine> listOperators(String schema, String symbol) {
    return probe.queryRows(
        ROUTINES_SQL.formatted(
            SEARCH_OPERATOR_SQL, "pg_operator", "oprcode", buildNameFilter("opr", schema, symbol)),
        RoutineCatalog::readRoutine);
  }

  @Nullable TypeEntry findType(String schema, String name) {
    List<TypeEntry> types =
        probe.queryRows(
            TYPE_SQL.formatted(buildNameFilter("typ", schema, name)),
            row -> new TypeEntry(row.getBoolean(1), row.getBoolean(2), row.getBoolean(3)));
    return types.isEmpty() ? null : types.getFirst();
  }

  /** Returns the fields of the type {@code typeOid}; empty if it is not composite. */
  List<Field> listFields(long typeOid) {
    return probe.queryRows(
        FIELDS_SQL.formatted(typeOid), row -> new Field(row.getString(1), row.getInt(2)));
  }

  private static String buildNameFilter(String columnPrefix, String schema, String name) {
    return ("o.%sname = %s AND o.%1$snamespace = "
            + "(SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = %s)")
        .formatted(
            columnPrefix,
            PostgresLiteralFormatter.quoteString(name),
            PostgresLiteralFormatter.quoteString(schema));
  }

  private static Routine readRoutine(ResultSet row) throws SQLException {
    ResultKind kind =
        switch (row.getString(3)) {
          case "a" -> ResultKind.AGGREGATE;
          case "w" -> ResultKind.WINDOW;
          default -> row.getBoolean(4) ? ResultKind.SET : ResultKind.SCALAR;
        };
    return new Routine(
        row.getString(1),
        row.getBoolean(2),
        kind,
        row.getString(5).charAt(0),
        List.of((Long[]) row.getArray(6).getArray()),
        row.getInt(7),
        row.getBoolean(8),
        row.getBoolean(9),
        row.getBoolean(11),
        List.of((String[]) row.getArray(10).getArray()));
  }
}
