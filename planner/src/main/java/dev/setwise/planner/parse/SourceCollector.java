package dev.setwise.planner.parse;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlJoin;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlPivot;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlUnpivot;
import org.apache.calcite.sql.SqlWithItem;
import org.jspecify.annotations.Nullable;

/** Finds the FROM items of a parsed statement, except the references to its CTEs. */
public final class SourceCollector {
  /** A table, view or subplan name, or with a {@code parameter} the name of an IDENTIFIER call. */
  public record Source(SqlIdentifier name, @Nullable String parameter) {}

  /** The scope of a CTE's name starts or ends. */
  private record ScopeChange(String name, int delta) {}

  /** A node in the position of a FROM item. */
  private record FromItem(@Nullable SqlNode node) {}

  private final List<Source> sources = new ArrayList<>();
  private final Map<String, Integer> cteCounts = new HashMap<>();

  /** An explicit stack, because a chain of operators is as deep as it is long. */
  private final List<@Nullable Object> pending = new ArrayList<>();

  /** A simple CASE repeats the node of its operand. */
  private final Set<SqlNode> visited = Collections.newSetFromMap(new IdentityHashMap<>());

  private SourceCollector() {}

  public static List<Source> collectSources(SqlNode statement) {
    SourceCollector collector = new SourceCollector();
    collector.pending.add(statement);
    while (!collector.pending.isEmpty()) {
      switch (collector.pending.removeLast()) {
        case ScopeChange(String name, int delta) ->
            collector.cteCounts.merge(name, delta, Integer::sum);
        case FromItem(SqlNode node) -> collector.visitFromItem(node);
        case SqlNodeList list -> collector.pending.addAll(new ArrayList<>(list).reversed());
        case SqlCall call when collector.visited.add(call) -> collector.visitCall(call);
        case null, default -> {}
      }
    }
    return collector.sources;
  }

  public static String foldName(SqlIdentifier name) {
    return name.names.getLast().toLowerCase(Locale.ROOT);
  }

  private void visitCall(SqlCall call) {
    List<@Nullable SqlNode> operands = new ArrayList<>(call.getOperandList());
    List<@Nullable Object> steps = new ArrayList<>();
    List<ScopeChange> scopeEnds = new ArrayList<>();
    for (SqlNode operand : operands) {
      if (operand instanceof SqlNodeList list
          && !list.isEmpty()
          && list.get(0) instanceof SqlWithItem) {
        for (SqlNode node : list) {
          SqlWithItem cte = (SqlWithItem) node;
          ScopeChange scopeStart = new ScopeChange(foldName(cte.name), 1);
          steps.addAll(
              cte.recursive.booleanValue() ? List.of(scopeStart, cte) : List.of(cte, scopeStart));
          scopeEnds.add(new ScopeChange(scopeStart.name(), -1));
        }
      }
    }
    listFromItems(call).forEach(item -> steps.add(new FromItem(item)));
    // The statements in the body of a loop are steps of their own.
    steps.addAll(
        call instanceof CommandNode node && node.getCommand() instanceof Command.ForEach loop
            ? List.of(loop.list())
            : operands);
    steps.addAll(scopeEnds);
    pending.addAll(steps.reversed());
  }

  private static List<@Nullable SqlNode> listFromItems(SqlCall call) {
    return switch (call) {
      case SqlSelect select -> Collections.singletonList(select.getFrom());
      case CommandNode node -> Collections.singletonList(findFromClause(node.getCommand()));
      default -> List.of();
    };
  }

  private static @Nullable SqlNode findFromClause(Command command) {
    return switch (command) {
      case Command.Update update -> update.from();
      case Command.Delete delete -> delete.using();
      case Command.Merge merge -> merge.source();
      case Command.Returning returning -> findFromClause(returning.write());
      default -> null;
    };
  }

  private void visitFromItem(@Nullable SqlNode item) {
    switch (item) {
      case SqlIdentifier name
          when !name.isSimple() || cteCounts.getOrDefault(foldName(name), 0) == 0 ->
          sources.add(new Source(name, null));
      case SqlJoin join -> {
        pending.add(new FromItem(join.getRight()));
        pending.add(new FromItem(join.getLeft()));
      }
      case SqlCall call when call.getKind() == SqlKind.COLLECTION_TABLE ->
          visitTableFunction(call.operand(0));
      case SqlCall call
          when call instanceof SqlPivot
              || call instanceof SqlUnpivot
              || call.getKind() == SqlKind.AS
              || call.getKind() == SqlKind.LATERAL ->
          pending.add(new FromItem(call.operand(0)));
      case null, default -> {}
    }
  }

  /** Visits IDENTIFIER, or a call that may be of a subplan, whose arguments may be tables. */
  private void visitTableFunction(SqlNode node) {
    if (node instanceof SqlCall call) {
      SqlIdentifier name = call.getOperator().getNameAsId();
      if (foldName(name).equals("identifier")
          && call.operandCount() == 1
          && call.operand(0) instanceof NamedParameter parameter) {
        sources.add(new Source(name, String.join(".", parameter.getNames())));
      } else {
        sources.add(new Source(name, null));
        for (SqlNode argument : call.getOperandList()) {
          pending.add(
              new FromItem(
                  argument instanceof SqlCall named
                          && named.getKind() == SqlKind.ARGUMENT_ASSIGNMENT
                      ? named.operand(0)
                      : argument));
        }
      }
    }
  }
}
