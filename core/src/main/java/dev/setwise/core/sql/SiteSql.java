package dev.setwise.core.sql;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.type.DataType;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A SQL statement for one site.
 *
 * @param parts the text before, between and after the bind parameters
 * @param outputs the result's columns, whose names appear in error messages. If there are none, a
 *     query still selects one constant.
 * @param expectedRows the estimated row count, from which a session may choose its fetch method
 */
public record SiteSql(
    List<String> parts,
    List<Bind> binds,
    List<Column> outputs,
    double expectedRows,
    Purpose purpose) {

  /** The kinds of statement that a session treats differently. */
  public enum Purpose {
    GENERAL,
    /** It reads no stored table's rows, so that a session need not verify its snapshot. */
    METADATA,
    /** It hashes the concatenation of many rows, which may exceed the server's default limit. */
    CHECKSUM
  }

  public SiteSql(List<String> parts, List<Bind> binds, List<Column> outputs, double expectedRows) {
    this(parts, binds, outputs, expectedRows, Purpose.GENERAL);
  }

  /**
   * A bound value. For an array, the value is a {@code List} of values of the type.
   *
   * @param source the query parameter that supplies the value, or null
   */
  public record Bind(DataType type, @Nullable Object value, boolean array, @Nullable Param source) {
    public Bind(DataType type, @Nullable Object value, boolean array) {
      this(type, value, array, null);
    }
  }

  /** Returns a statement with no parameters and no result. */
  public static SiteSql of(String text) {
    return new SiteSql(List.of(text), List.of(), List.of(), 0);
  }

  /** Returns a statement that defines a table or an index, and reads no rows through a snapshot. */
  public static SiteSql ofDefinition(String text) {
    return new SiteSql(List.of(text), List.of(), List.of(), 0, Purpose.METADATA);
  }

  public SiteSql withExpectedRows(double rowCount) {
    return new SiteSql(parts, binds, outputs, rowCount, purpose);
  }

  public SiteSql withPurpose(Purpose newPurpose) {
    return new SiteSql(parts, binds, outputs, expectedRows, newPurpose);
  }

  /**
   * Returns this statement with other values for some parameters. None of them may occur in a
   * row-independent call, whose result is bound instead.
   */
  public SiteSql withParameterValues(Map<Param, ?> values) {
    List<Bind> newBinds =
        binds.stream()
            .map(bind ->
                bind.source() != null && values.containsKey(bind.source())
                    ? new Bind(bind.type(), values.get(bind.source()), false, bind.source())
                    : bind)
            .toList();
    return new SiteSql(parts, newBinds, outputs, expectedRows, purpose);
  }

  public boolean isMetadataQuery() {
    return purpose == Purpose.METADATA;
  }

  /** Returns whether the statement may call a volatile site function. */
  public boolean hasSideEffects() {
    return parts.stream().anyMatch(part -> part.contains(SiteFunction.VOLATILE_MARKER));
  }

  /** Returns the SQL with a {@code ?} for each parameter. */
  public String toSql() {
    return String.join("?", parts);
  }

  /**
   * Returns the SQL with each parameter inlined as a literal, for commands that accept no bind
   * parameters.
   */
  public String toSql(Function<Bind, String> literalWriter) {
    StringBuilder text = new StringBuilder(parts.get(0));
    for (int i = 0; i < binds.size(); i++) {
      text.append(literalWriter.apply(binds.get(i))).append(parts.get(i + 1));
    }
    return text.toString();
  }
}
