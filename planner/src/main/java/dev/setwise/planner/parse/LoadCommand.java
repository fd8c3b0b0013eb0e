package dev.setwise.planner.parse;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * A parsed LOAD statement. Only the parser populates it, and it rejects the options that its mode
 * does not support.
 */
public final class LoadCommand implements Command {
  /** How the flow is applied to the target. */
  public enum Mode {
    APPEND,
    REPLACE,
    APPEND_NEW,
    UPSERT,
    SYNC,
    SCD2;

    @Override
    public String toString() {
      return name().replace('_', ' ');
    }
  }

  /** A clause, with the modes that support it. */
  public enum Option {
    KEY(Mode.REPLACE, Mode.APPEND_NEW, Mode.UPSERT, Mode.SYNC, Mode.SCD2),
    LATEST_BY(Mode.REPLACE, Mode.APPEND_NEW, Mode.UPSERT, Mode.SYNC, Mode.SCD2),
    DELETE_WHEN(Mode.UPSERT, Mode.SYNC),
    SURROGATE(Mode.APPEND, Mode.APPEND_NEW, Mode.UPSERT, Mode.SYNC, Mode.SCD2),
    INCREMENTAL_BY(Mode.APPEND, Mode.APPEND_NEW, Mode.UPSERT, Mode.SCD2),
    LOOKBACK(Mode.APPEND, Mode.APPEND_NEW, Mode.UPSERT, Mode.SCD2),
    ALLOW_EMPTY(Mode.REPLACE, Mode.SYNC, Mode.SCD2),
    WITHIN(Mode.REPLACE, Mode.SYNC, Mode.SCD2),
    TRACK(Mode.SCD2),
    VALID(Mode.SCD2),
    CURRENT(Mode.SCD2),
    EFFECTIVE(Mode.SCD2),
    FIRST_FROM(Mode.SCD2),
    OPEN_END(Mode.SCD2),
    CLOSE_MISSING(Mode.SCD2),
    EVOLVE(Mode.values()),
    OVERRIDING_SYSTEM_VALUE(Mode.values());

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    private final List<Mode> modes;

    Option(Mode... modes) {
      this.modes = List.of(modes);
    }

    @Override
    public String toString() {
      return name().replace('_', ' ');
    }
  }

  public record CheckClause(SqlIdentifier name, SqlNode condition) {}

  /** REJECT INTO. The limit is a number or a parameter. */
  public record RejectClause(
      SqlIdentifier table, @Nullable SqlNode limit, boolean percent, boolean recycle) {}

  private final SqlIdentifier table;
  private final Mode mode;
  private final Map<Option, List<SqlNode>> options = new EnumMap<>(Option.class);
  private final List<CheckClause> checks = new ArrayList<>();
  private @Nullable RejectClause rejects;
  private @Nullable SqlNode query;

  LoadCommand(SqlIdentifier table, Mode mode) {
    this.table = table;
    this.mode = mode;
  }

  void setOption(Option option, List<? extends SqlNode> values, SqlParserPos pos) {
    if (!option.modes.contains(mode)) {
      String modes = option.modes.stream().map(Mode::toString).collect(Collectors.joining(", "));
      throw new SyntaxError(pos, mode + " does not take " + option + ", which is for " + modes);
    }
    if (options.put(option, List.copyOf(values)) != null) {
      throw new SyntaxError(pos, option + " is given twice");
    }
    if (option == Option.VALID && values.size() != 2) {
      throw new SyntaxError(
          pos, "VALID takes two columns: where a version starts and where it ends");
    }
  }

  void addCheck(SqlIdentifier name, SqlNode condition) {
    if (checks.stream()
        .anyMatch(existingCheck -> existingCheck.name().getSimple().equals(name.getSimple()))) {
      throw new SyntaxError(
          name.getParserPosition(), "duplicate check name \"" + name.getSimple() + "\"");
    }
    checks.add(new CheckClause(name, condition));
  }

  void setRejectClause(RejectClause clause, SqlParserPos pos) {
    if (rejects != null) {
      throw new SyntaxError(pos, "REJECT INTO is given twice");
    }
    rejects = clause;
  }

  Command completeCommand(SqlNode flow) {
    query = flow;
    requireOption(mode == Mode.APPEND_NEW || mode == Mode.SCD2, mode, Option.KEY);
    requireOption(
        hasOption(Option.LATEST_BY) && mode == Mode.REPLACE, Option.LATEST_BY, Option.KEY);
    requireOption(hasOption(Option.LOOKBACK), Option.LOOKBACK, Option.INCREMENTAL_BY);
    if (mode == Mode.SCD2) {
      requireOption(true, mode, Option.TRACK);
      requireOption(true, mode, Option.VALID);
      requireOption(hasOption(Option.WITHIN), Option.WITHIN, Option.CLOSE_MISSING);
      requireOption(hasOption(Option.ALLOW_EMPTY), Option.ALLOW_EMPTY, Option.CLOSE_MISSING);
    }
    if (hasOption(Option.CLOSE_MISSING) && hasOption(Option.INCREMENTAL_BY)) {
      throw new SyntaxError(
          table.getParserPosition(),
          "CLOSE MISSING needs all rows, and INCREMENTAL BY reads only some");
    }
    return this;
  }

  private void requireOption(boolean applies, Object clause, Option requiredOption) {
    if (applies && !hasOption(requiredOption)) {
      throw new SyntaxError(table.getParserPosition(), clause + " needs " + requiredOption);
    }
  }

  public SqlIdentifier getTable() {
    return table;
  }

  public Mode getMode() {
    return mode;
  }

  public boolean hasOption(Option option) {
    return options.containsKey(option);
  }

  /** Returns the columns listed in {@code option}; empty if the option is absent. */
  public List<SqlIdentifier> getColumns(Option option) {
    return options.getOrDefault(option, List.of()).stream().map(SqlIdentifier.class::cast).toList();
  }

  public @Nullable SqlNode getExpression(Option option) {
    List<SqlNode> values = options.get(option);
    return values == null ? null : values.get(0);
  }

  public List<CheckClause> getChecks() {
    return Collections.unmodifiableList(checks);
  }

  public @Nullable RejectClause getRejectClause() {
    return rejects;
  }

  public SqlNode getQuery() {
    return Objects.requireNonNull(query);
  }

  @Override
  public List<@Nullable SqlNode> getChildNodes() {
    List<@Nullable SqlNode> childNodes = new ArrayList<>();
    childNodes.add(query);
    options.values().forEach(childNodes::addAll);
    checks.forEach(check -> childNodes.add(check.condition()));
    return childNodes;
  }

  @Override
  public List<SqlIdentifier> targets() {
    return rejects == null ? List.of(table) : List.of(table, rejects.table());
  }
}
