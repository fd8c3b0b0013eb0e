package dev.setwise.planner.bind;

import dev.setwise.planner.parse.OracleSyntax;
import dev.setwise.planner.parse.ParseTrees;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlSelect;
import org.jspecify.annotations.Nullable;

/**
 * Finds in a query's parse tree the tables that it may use as values, because a join is bound
 * before the expressions that use its tables. The row marker of a false positive is pruned.
 */
final class RowValueUsage {
  private final @Nullable SqlSelect select;
  private final @Nullable SqlNode orderBy;
  private @Nullable Set<String> foldedNames;
  private @Nullable Boolean hasOuterJoinMark;

  private RowValueUsage(@Nullable SqlSelect select, @Nullable SqlNode orderBy) {
    this.select = select;
    this.orderBy = orderBy;
  }

  static RowValueUsage of(SqlSelect select, @Nullable SqlNode orderBy) {
    return new RowValueUsage(select, orderBy);
  }

  /** Returns the usage of a FROM clause outside a SELECT, in which any table may be a value. */
  static RowValueUsage ofUnknownStatement() {
    return new RowValueUsage(null, null);
  }

  /** Returns whether Oracle's {@code (+)} may turn a comma join into an outer join. */
  boolean hasOuterJoinMark() {
    if (hasOuterJoinMark == null) {
      hasOuterJoinMark =
          select != null
              && select.getWhere() != null
              && ParseTrees.anyMatch(
                  select.getWhere(),
                  node ->
                      node instanceof SqlCall call
                          && call.getOperator().equals(OracleSyntax.OUTER_JOIN_MARK));
    }
    return hasOuterJoinMark;
  }

  /** Returns whether {@code alias} occurs alone or as {@code alias.*}, other than after AS. */
  boolean mayBeUsedAsValue(String alias) {
    if (select == null) {
      return !alias.isEmpty();
    }
    if (foldedNames == null) {
      foldedNames = new HashSet<>();
      collectNames(select, foldedNames);
      if (orderBy != null) {
        collectNames(orderBy, foldedNames);
      }
    }
    return foldedNames.contains(Identifier.foldCase(alias));
  }

  private static void collectNames(SqlNode root, Set<String> names) {
    Set<SqlNode> aliases = Collections.newSetFromMap(new IdentityHashMap<>());
    // A call is visited before its operands.
    ParseTrees.anyMatch(
        root,
        node -> {
          if (node instanceof SqlCall call && call.getKind() == SqlKind.AS) {
            aliases.add(call.operand(1));
          } else if (node instanceof SqlIdentifier name && !aliases.contains(name)) {
            if (name.isSimple()) {
              names.add(Identifier.foldCase(name.getSimple()));
            } else if (name.isStar() && name.names.size() > 1) {
              names.add(Identifier.foldCase(name.names.get(name.names.size() - 2)));
            }
          }
          return false;
        });
  }
}
