package dev.setwise.planner.parse;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.jspecify.annotations.Nullable;

/** Searches parse trees. */
public final class ParseTrees {
  private ParseTrees() {}

  /** Returns whether {@code root} or one of its descendants satisfies {@code predicate}. */
  public static boolean anyMatch(SqlNode root, Predicate<SqlNode> predicate) {
    // A simple CASE repeats the node of its operand.
    Set<SqlNode> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    List<@Nullable SqlNode> pending = new ArrayList<>(List.of(root));
    while (!pending.isEmpty()) {
      switch (pending.removeLast()) {
        case SqlNode node when predicate.test(node) -> {
          return true;
        }
        case SqlNodeList list -> pending.addAll(list);
        case SqlCall call when visited.add(call) -> pending.addAll(call.getOperandList());
        case null, default -> {}
      }
    }
    return false;
  }
}
