package dev.setwise.planner.load;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.planner.compare.RangeChecksums;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.planner.parse.LoadCommand;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Restricts a SYNC or REPLACE to the key ranges whose checksums differ between the flow and the
 * target. A range with equal checksums has no row to insert, update, delete or reject.
 */
final class ChangedRangeFilter {
  /** A load of the differing ranges, and the row count of the whole flow. */
  record FilteredLoad(BoundLoad load, long flowRowCount) {}

  private ChangedRangeFilter() {}

  /** Returns null if the whole flow must be loaded, or if that is cheaper. */
  static @Nullable FilteredLoad filterLoad(ExecutionContext executionContext, BoundLoad load) {
    if (!ignoresUnchangedRows(load)
        || executionContext.getTransaction().getListener().exportsFlows()) {
      return null;
    }
    RangeChecksums.ComparisonInput source =
        createSide(load, load.flow(), field -> field.assignmentCast().value());
    RangeChecksums.ComparisonInput target =
        createSide(
            load,
            load.scan(),
            field -> TargetTable.getScanColumn(load.scan(), field.getTargetColumn()));
    if (source == null || target == null) {
      return null;
    }
    RangeChecksums.RangeComparison comparison =
        RangeChecksums.compareRangesIfCheaper(
            executionContext, source, target, load.target().getSite());
    if (comparison == null || comparison.leftRowCount() == 0 || !comparison.isSelective()) {
      return null;
    }
    return new FilteredLoad(
        load.restrictRows(
            comparison.isInDifferingRange(source.key()),
            comparison.isInDifferingRange(target.key())),
        comparison.leftRowCount());
  }

  /**
   * Returns whether omitting rows that both sides have cannot change the result of {@code load}.
   */
  private static boolean ignoresUnchangedRows(BoundLoad load) {
    boolean hasRowIdentity =
        load.keys().isEmpty()
            ? load.within().equals(Literal.TRUE) && !load.omitsColumns()
            : load.isKeyUniqueInTarget()
                && load.keys().stream().noneMatch(key -> key.getTargetColumn().nullable());
    return (load.mode() == LoadCommand.Mode.SYNC || load.mode() == LoadCommand.Mode.REPLACE)
        && hasRowIdentity
        && load.checks().isEmpty()
        && load.latestBy() == null
        && load.deleteCondition().equals(Literal.FALSE)
        && load.target().writeMetadata().selfReferences().isEmpty()
        && ExprProperties.isRepeatable(load.flow())
        && load.fields().stream()
            .map(FlowField::assignmentCast)
            .allMatch(
                cast -> cast.precisionCheck() == null && !ExprProperties.mayFail(cast.value()));
  }

  private static RangeChecksums.@Nullable ComparisonInput createSide(
      BoundLoad load, Rel rows, Function<FlowField, Expr> getValue) {
    List<Expr> values = load.getWrittenFields().stream().map(getValue).toList();
    Expr key =
        RangeChecksums.buildRangeKey(
            load.keys().isEmpty() ? values : load.keys().stream().map(getValue).toList());
    return key == null ? null : new RangeChecksums.ComparisonInput(rows, key, values);
  }
}
