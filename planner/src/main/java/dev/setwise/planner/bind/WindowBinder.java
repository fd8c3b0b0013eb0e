package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.SyntaxExtensions;
import dev.setwise.spi.SetwiseException;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlWindow;
import org.jspecify.annotations.Nullable;

/** Binds the window specification of an OVER clause. */
final class WindowBinder {
  private static final String CURRENT_ROW = "CURRENT ROW";

  /** The kinds of frame bound, in ascending order. */
  private static final List<String> BOUND_KEYWORDS =
      List.of("UNBOUNDED PRECEDING", "PRECEDING", CURRENT_ROW, "FOLLOWING", "UNBOUNDED FOLLOWING");

  private final BindState state;
  private final QueryBlock block;
  private final ExprBinder exprBinder;

  WindowBinder(BindState state, QueryBlock block, ExprBinder exprBinder) {
    this.state = state;
    this.block = block;
    this.exprBinder = exprBinder;
  }

  /** Declares the windows of a WINDOW clause, each of which may reference a preceding one. */
  static void declareNamedWindows(BindState state, QueryBlock block, List<SqlNode> windows) {
    for (SqlNode node : windows) {
      SqlIdentifier name = Objects.requireNonNull(((SqlWindow) node).getDeclName());
      if (block.namedWindows.put(name.getSimple(), resolveWindow(state, block, node)) != null) {
        throw state.createError(
            SqlState.WINDOWING_ERROR,
            "window " + Identifier.fromLastPart(name) + " is defined twice",
            name);
      }
    }
  }

  /** Returns the window specification, including the clauses inherited from a named window. */
  static SqlWindow resolveWindow(BindState state, QueryBlock block, SqlNode node) {
    if (node instanceof SqlIdentifier name) {
      SqlWindow namedWindow = block.namedWindows.get(name.getSimple());
      if (namedWindow == null) {
        throw state
            .createError(
                SqlState.UNDEFINED_OBJECT,
                "window " + Identifier.fromLastPart(name) + " does not exist",
                name)
            .withHint(NameSuggester.suggestName(name.getSimple(), block.namedWindows.keySet()));
      }
      return namedWindow;
    }
    SqlWindow window = (SqlWindow) node;
    if (window.getRefName() == null) {
      return window;
    }
    SqlWindow base = resolveWindow(state, block, window.getRefName());
    boolean isBaseOrdered = !base.getOrderList().isEmpty();
    if (!window.getPartitionList().isEmpty()
        || (isBaseOrdered && !window.getOrderList().isEmpty())
        || base.getLowerBound() != null) {
      throw state.createError(
          SqlState.WINDOWING_ERROR,
          "a window can only add ORDER BY and a frame to one that lacks them: the base window is "
              + window.getRefName(),
          node);
    }
    SqlWindow merged = SqlNode.clone(window);
    merged.setPartitionList(base.getPartitionList());
    merged.setOrderList(isBaseOrdered ? base.getOrderList() : window.getOrderList());
    return merged;
  }

  void checkNoNestedCalls(List<Expr> values) {
    Set<Column> columns = Exprs.getReferencedColumns(values);
    if (block.hasWindowIn(columns)) {
      throw new SetwiseException(SqlState.WINDOWING_ERROR, "window functions cannot be nested");
    }
    if (block.hasSetReturningCallIn(columns)) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED, "a window cannot contain a set-returning function");
    }
  }

  /** Binds the window {@code node}, and returns a function that applies the window to a call. */
  Function<AggregateCall, WindowCall> bindWindow(SqlNode node) {
    SqlWindow window = resolveWindow(state, block, node);
    List<Column> partition =
        window.getPartitionList().stream().map(key -> bindKey(key, "=")).distinct().toList();
    List<OrderByItem> terms = OrderByItem.fromNodes(window.getOrderList());
    List<Column> sortColumns = terms.stream().map(term -> bindKey(term.value(), "<")).toList();
    List<SortKey> order = OrderByItem.toSortKeys(terms, sortColumns);
    WindowCall.Frame frame =
        state
            .callAtPosition(window, () -> Optional.ofNullable(bindFrame(window, sortColumns)))
            .orElse(null);
    return function -> new WindowCall(function, partition, order, frame);
  }

  List<SortKey> bindOrder(List<OrderByItem> terms) {
    return OrderByItem.toSortKeys(
        terms, terms.stream().map(term -> bindKey(term.value(), "<")).toList());
  }

  Column bindKey(SqlNode node, String operator) {
    Expr key = state.resolveUnknownType(exprBinder.bindExpression(node));
    checkNoNestedCalls(List.of(key));
    state.requireComparable(key, operator, node);
    return block.preWindowProjection.getOrAddColumn(key);
  }

  private WindowCall.@Nullable Frame bindFrame(SqlWindow window, List<Column> sortColumns) {
    if (window.getLowerBound() == null || window.getUpperBound() == null) {
      return null;
    }
    WindowCall.Bound start = bindFrameBound(window.getLowerBound(), window.isRows(), sortColumns);
    WindowCall.Bound end = bindFrameBound(window.getUpperBound(), window.isRows(), sortColumns);
    int startIndex = BOUND_KEYWORDS.indexOf(start.keywords());
    int endIndex = BOUND_KEYWORDS.indexOf(end.keywords());
    if (startIndex > endIndex || startIndex == BOUND_KEYWORDS.size() - 1 || endIndex == 0) {
      throw new SetwiseException(
          SqlState.WINDOWING_ERROR,
          "a frame cannot run from " + start.keywords() + " to " + end.keywords());
    }
    String exclusion = String.valueOf(window.getExclude().getValue()).replace("EXCLUDE ", "");
    String unit = SyntaxExtensions.getFrameUnit(window);
    if (unit.equals("GROUPS") && sortColumns.isEmpty()) {
      throw new SetwiseException(SqlState.WINDOWING_ERROR, "a GROUPS frame needs ORDER BY");
    }
    return new WindowCall.Frame(unit, start, end, exclusion.equals("NO OTHER") ? "" : exclusion);
  }

  private WindowCall.Bound bindFrameBound(
      SqlNode node, boolean isRowsFrame, List<Column> sortColumns) {
    if (!(node instanceof SqlCall call)) {
      int index = SqlWindow.isCurrentRow(node) ? 2 : SqlWindow.isUnboundedPreceding(node) ? 0 : 4;
      return new WindowCall.Bound(BOUND_KEYWORDS.get(index), null);
    }
    SqlNode offsetNode = call.operand(0);
    Expr value = exprBinder.bindExpression(offsetNode);
    if (Exprs.anyMatch(
        value,
        subexpression -> subexpression instanceof Column || subexpression instanceof Subquery)) {
      throw state.createError(
          SqlState.INVALID_COLUMN_REFERENCE, "a frame's offset must be a constant", offsetNode);
    }
    Expr offset =
        isRowsFrame
            ? state.applyAssignmentCast(value, DataType.BIGINT, offsetNode)
            : bindRangeOffset(value, sortColumns, offsetNode);
    if (offset instanceof Literal constant) {
      if (constant.value() == null) {
        throw state.createError(
            SqlState.NULL_VALUE_NOT_ALLOWED, "a frame's offset must not be NULL", offsetNode);
      }
      if (ScalarValues.formatValue(constant.value(), constant.type(), state.zone).startsWith("-")) {
        throw state.createError(
            SqlState.INVALID_PRECEDING_OR_FOLLOWING_SIZE,
            "a frame's offset must not be negative",
            offsetNode);
      }
    }
    return new WindowCall.Bound(call.getKind().name(), offset);
  }

  /** Binds the offset of a RANGE frame, in the offset type of its single sort key. */
  private Expr bindRangeOffset(Expr value, List<Column> sortColumns, SqlNode node) {
    if (sortColumns.size() != 1) {
      throw state.createError(
          SqlState.WINDOWING_ERROR,
          "RANGE with an offset needs exactly one ORDER BY term, but has " + sortColumns.size(),
          node);
    }
    DataType keyType = sortColumns.get(0).type();
    TypeKind offsetKind = value.type().kind();
    boolean untyped = offsetKind == TypeKind.UNKNOWN;
    if (keyType.kind().isInteger() && (untyped || offsetKind.isInteger())) {
      return untyped ? state.applyImplicitCast(value, keyType, node) : value;
    }
    if (keyType.kind().isFloat() && (untyped || offsetKind.isNumber())) {
      return state.applyImplicitCast(value, DataType.DOUBLE, node);
    }
    if (keyType.kind().isNumber() && !keyType.kind().isInteger() && !offsetKind.isFloat()) {
      return offsetKind.isFixedPoint()
          ? value
          : state.applyImplicitCast(value, DataType.NUMERIC, node);
    }
    boolean isTemporal =
        EnumSet.of(
                TypeKind.DATE,
                TypeKind.TIME,
                TypeKind.TIMESTAMP,
                TypeKind.TIMESTAMPTZ,
                TypeKind.INTERVAL)
            .contains(keyType.kind());
    if (isTemporal && offsetKind.isNumber()) {
      // In Oracle, the offset is a number of days.
      Expr days = ExtensionBinder.convertForTarget(state, value, DataType.INTERVAL, node);
      if (days.type().kind() == TypeKind.INTERVAL) {
        return days;
      }
    }
    if (isTemporal && (untyped || offsetKind == TypeKind.INTERVAL)) {
      return state.applyImplicitCast(value, DataType.INTERVAL, node);
    }
    throw state.createError(
        SqlState.FEATURE_NOT_SUPPORTED,
        "RANGE over type " + keyType + " takes no offset of type " + value.type(),
        node);
  }
}
