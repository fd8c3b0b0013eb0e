package dev.setwise.planner.fragment;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a join with bound rows that consist only of keys into an IN list. A site has no
 * statistics for bound rows, but it estimates an IN list from the statistics of the filtered
 * column.
 *
 * <pre>
 * Before                      After
 * Join k.id = o.cust          Project k.id = o.cust
 *   BufferedValues (k.id)       KeyFilter o.cust IN (...)
 *   orders                        orders
 * </pre>
 *
 * <p>An inner join with a duplicate key is not rewritten, because it duplicates the matching rows.
 */
final class JoinToInListRewriter {
  private JoinToInListRewriter() {}

  static Rel rewriteJoin(Join join, Dialect dialect) {
    boolean isInnerJoin = join.getJoinKind() == Join.JoinKind.INNER;
    if (join.getConditions().size() != 1
        || !(isInnerJoin || join.getJoinKind() == Join.JoinKind.SEMI)
        || join.isLateral()) {
      return join;
    }
    JoinKeys keys = JoinKeys.of(join);
    boolean keysOnLeft = isInnerJoin && join.getLeft() instanceof BufferedValues;
    Rel otherInput = keysOnLeft ? join.getRight() : join.getLeft();
    if (keys.left().isEmpty()
        || !((keysOnLeft ? join.getLeft() : join.getRight()) instanceof BufferedValues bufferedKeys)
        || !bufferedKeys.getColumns().equals(keysOnLeft ? keys.left() : keys.right())
        || !((keysOnLeft ? keys.right() : keys.left()).get(0) instanceof Column column)) {
      return join;
    }
    Column key = bufferedKeys.getColumns().get(0);
    Expr value = key.type().equals(column.type()) ? column : Call.of(Call.CAST, key.type(), column);
    boolean isRewritable =
        areCompatibleTypes(key.type(), column.type())
            && !ExprProperties.mayFail(value)
            && bufferedKeys.countRows()
                <= KeyPushdownTarget.of(otherInput, List.of(column)).getMaxKeysPerBatch(dialect)
            && !dialect.searchesLoosely(column.type());
    RowBatch keyList = isRewritable ? buildKeyList(bufferedKeys, column.type(), isInnerJoin) : null;
    if (keyList == null) {
      return join;
    }
    Rel filteredInput =
        KeyRangeRewriter.rewriteKeyFilter(new KeyFilter(otherInput, List.of(column), keyList));
    return isInnerJoin ? Project.appendColumns(filteredInput, Map.of(key, value)) : filteredInput;
  }

  /**
   * Returns whether a value of type {@code column} can replace an equal value of type {@code key}.
   */
  private static boolean areCompatibleTypes(DataType key, DataType column) {
    return key.kind().isInteger()
        ? column.kind().isInteger()
        : key.equals(column) && (key.kind() == TypeKind.TEXT || key.kind() == TypeKind.DATE);
  }

  /**
   * Returns the keys that {@code type} can represent, or null if {@code requireUnique} is set and a
   * key is duplicated.
   */
  private static @Nullable RowBatch buildKeyList(
      BufferedValues bufferedKeys, DataType type, boolean requireUnique) {
    RowBatch keyList = new RowBatch(List.of(type), bufferedKeys.countRows());
    Set<Object> seenKeys = new HashSet<>();
    boolean needsNarrowing = !bufferedKeys.getColumns().get(0).type().equals(type);
    for (Object value : bufferedKeys.getColumnValues(0)) {
      Object key =
          value != null && needsNarrowing ? ScalarValues.convertLosslessly(value, type) : value;
      if (key != null && seenKeys.add(key)) {
        keyList.appendRow(List.of(key));
      } else if (key != null && requireUnique) {
        return null;
      }
    }
    return keyList;
  }
}
