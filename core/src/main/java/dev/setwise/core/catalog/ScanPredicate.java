package dev.setwise.core.catalog;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A filter condition that is pushed into a scan of a system table, so that the scan connects only
 * to the servers whose rows the query needs, or into one of remote Parquet files, so that it
 * fetches only the row groups that can match.
 *
 * @param sourceColumns the stored column of each column that the scan produces
 */
public record ScanPredicate(Expr condition, Map<Column, ColumnProfile> sourceColumns)
    implements ScanFilter {
  /**
   * If {@code rel} filters a scan whose table accepts a {@link ScanFilter}, copies its condition
   * into the scan. Returns any other {@code rel} unchanged.
   */
  public static Rel pushIntoScan(Rel rel) {
    if (!(rel instanceof Filter filter
        && filter.getChild() instanceof Scan scan
        && scan.getTableProfile().filter() != null)) {
      return rel;
    }
    TableProfile table =
        scan.getTableProfile()
            .withFilter(
                new ScanPredicate(Exprs.buildAnd(filter.getConditions()), scan.getSourceColumns()));
    return new Filter(
        new Scan(table, scan.getLabel(), scan.getSourceColumns(), scan.getJoinHint()),
        filter.getConditions());
  }

  /**
   * Returns whether {@code predicate} restricts only {@code column}, a text column of a system
   * table in {@code input}. It then holds for any equal text, and can restrict the other input of a
   * join.
   */
  public static boolean restrictsScanColumn(Expr predicate, Rel input, Column column) {
    return column.type().equals(DataType.TEXT)
        && Exprs.getReferencedColumns(predicate).equals(Set.of(column))
        && !ExprProperties.isFallibleOrVolatile(predicate)
        && input.anyMatch(rel ->
            rel instanceof Scan scan
                && scan.getTableProfile().filter() != null
                && scan.getColumnSet().contains(column));
  }

  /** Returns {@code table} with the parameters of its filter replaced by their values. */
  public static TableProfile bindParameters(
      TableProfile table, Function<Expr, @Nullable Object> getParameterValue) {
    if (!(table.filter() instanceof ScanPredicate predicate)) {
      return table;
    }
    Expr boundCondition =
        Exprs.rewriteBottomUp(
            predicate.condition,
            expr ->
                expr instanceof Param
                    ? new Literal(expr.type(), getParameterValue.apply(expr))
                    : expr);
    return table.withFilter(new ScanPredicate(boundCondition, predicate.sourceColumns));
  }

  @Override
  public boolean mayMatch(Map<String, ?> columnValues) {
    return mayBeTrue(
        Exprs.rewriteBottomUp(
            condition,
            expr -> {
              ColumnProfile source = expr instanceof Column ? sourceColumns.get(expr) : null;
              Object value = source == null ? null : columnValues.get(source.name());
              return value == null ? expr : new Literal(expr.type(), value);
            }));
  }

  @Override
  public boolean mayMatchBounds(Map<String, ?> columnValues, Map<String, Bounds> columnBounds) {
    return new ScanPredicate(substituteBounds(condition, columnBounds), sourceColumns)
        .mayMatch(columnValues);
  }

  /**
   * Replaces each comparison of a bounded column by a condition on its bounds that the comparison
   * implies: {@code x < 5} becomes {@code minimum < 5}. This is sound only below AND and OR.
   */
  private Expr substituteBounds(Expr expr, Map<String, Bounds> columnBounds) {
    if (!(expr instanceof Call call)) {
      return expr;
    } else if (call.hasName(Call.AND) || call.hasName(Call.OR)) {
      return call.withArgs(
          call.args().stream().map(arg -> substituteBounds(arg, columnBounds)).toList());
    } else if (call.hasName(Call.IN)) {
      return new Call(
          Call.OR,
          call.args().stream()
              .skip(1)
              .map(item ->
                  substituteBounds(Call.ofPredicate("=", call.getArgument(0), item), columnBounds))
              .toList(),
          DataType.BOOLEAN);
    } else if (!call.isComparison() || call.hasName("<>")) {
      return expr;
    }
    boolean isColumnFirst = call.getArgument(0) instanceof Column;
    Expr column = call.getArgument(isColumnFirst ? 0 : 1);
    Expr operand = call.getArgument(isColumnFirst ? 1 : 0);
    ColumnProfile source = column instanceof Column ? sourceColumns.get(column) : null;
    Bounds bounds = source == null ? null : columnBounds.get(source.name());
    if (bounds == null || !bounds.type().equals(column.type())) {
      return expr;
    }
    Expr minimum = new Literal(bounds.type(), bounds.minimum());
    Expr maximum = new Literal(bounds.type(), bounds.maximum());
    if (call.hasName("=")) {
      return Call.ofPredicate(
          Call.AND,
          Call.ofPredicate("<=", minimum, operand),
          Call.ofPredicate(">=", maximum, operand));
    }
    Expr bound = call.name().startsWith("<") == isColumnFirst ? minimum : maximum;
    return call.withArgs(isColumnFirst ? List.of(bound, operand) : List.of(operand, bound));
  }

  private static boolean mayBeTrue(Expr expr) {
    if (expr instanceof Call call && call.hasName(Call.AND)) {
      return call.args().stream().allMatch(ScanPredicate::mayBeTrue);
    } else if (expr instanceof Call call && call.hasName(Call.OR)) {
      return call.args().stream().anyMatch(ScanPredicate::mayBeTrue);
    } else if (Exprs.anyMatch(expr, node -> !isConstant(node))) {
      return true;
    }
    try {
      return Boolean.TRUE.equals(ExprEvaluator.evaluateExpr(expr, _ -> null));
    } catch (SetwiseException e) {
      // The filter operator raises the error, if a row reaches this expression.
      return true;
    }
  }

  private static boolean isConstant(Expr node) {
    return node instanceof Literal
        || (node instanceof Call call
            && ExprEvaluator.canEvaluate(call)
            && !ExprProperties.isVolatile(call));
  }
}
