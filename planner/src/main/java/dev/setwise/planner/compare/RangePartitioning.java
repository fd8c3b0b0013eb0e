package dev.setwise.planner.compare;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.SortedSet;

/**
 * Assigns keys to ranges. Integer keys form blocks of consecutive values, because rows that change
 * together tend to be adjacent, and the blocks are assigned round-robin. Other keys are hashed.
 */
public record RangePartitioning(int rangeCount, long keysPerBlock) {
  static final RangePartitioning DEFAULT = new RangePartitioning(4096, 16);

  private static final int MAX_RANGE_COUNT = 1 << 17;

  /** The maximum number of blocks that one predicate lists for an index scan. */
  static final int MAX_LISTED_BLOCKS = 400;

  /** Below this row count, a full scan costs less than planning many index ranges. */
  private static final long MIN_ROWS_FOR_INDEX_SCAN = 500_000;

  /** Returns a partitioning in which each range of densely numbered rows is one block. */
  static RangePartitioning forRowCount(double rowCount) {
    // The square root balances the transfer of the checksums with that of the differing ranges.
    int rangeCount =
        Math.clamp(Math.round(8 * Math.sqrt(rowCount)), DEFAULT.rangeCount, MAX_RANGE_COUNT);
    return new RangePartitioning(
        rangeCount,
        Math.clamp(Math.round(rowCount / rangeCount), DEFAULT.keysPerBlock, Integer.MAX_VALUE));
  }

  /** Returns the index of the range of {@code key}, which is 0 for NULL. */
  Expr computeRangeIndex(Expr key) {
    Expr block =
        key.type().kind().isInteger()
            ? Call.of(
                "/",
                DataType.BIGINT,
                Exprs.buildCast(key, DataType.BIGINT),
                Literal.of(keysPerBlock))
            : RowSerializer.hashKeys(List.of(key));
    Expr index = Call.of("%", DataType.BIGINT, block, Literal.of(rangeCount));
    return Call.of(Call.COALESCE, DataType.BIGINT, index, Literal.of(0));
  }

  /** Returns the predicate that {@code key} is in one of {@code rangeIndexes}. */
  Expr buildPredicate(Expr key, Collection<Long> rangeIndexes) {
    return rangeIndexes.isEmpty()
        ? Literal.FALSE
        : Coercions.buildInList(
            computeRangeIndex(key),
            rangeIndexes.stream().<Expr>map(Literal::of).toList(),
            ZoneOffset.UTC);
  }

  /**
   * Returns {@link #buildPredicate} with an implied condition that an index on an integer {@code
   * key} can evaluate. That lists the first blocks of each range, and admits every key beyond them.
   */
  Expr buildIndexablePredicate(Expr key, SortedSet<Long> rangeIndexes) {
    Expr predicate = buildPredicate(key, rangeIndexes);
    long keysPerRound = keysPerBlock * rangeCount;
    if (!key.type().kind().isInteger()
        || keysPerRound < MIN_ROWS_FOR_INDEX_SCAN
        || rangeIndexes.isEmpty()
        || rangeIndexes.size() > MAX_LISTED_BLOCKS) {
      return predicate;
    }
    int roundCount = Math.min(MAX_LISTED_BLOCKS / rangeIndexes.size(), 4);
    List<Expr> terms = new ArrayList<>();
    terms.add(Exprs.buildIsNull(key));
    terms.add(compareKey("<", key, 0));
    for (int round = 0; round < roundCount; round++) {
      for (long rangeIndex : rangeIndexes.tailSet(0L)) {
        long firstKey = round * keysPerRound + rangeIndex * keysPerBlock;
        terms.add(
            Exprs.buildAnd(
                List.of(
                    compareKey(">=", key, firstKey),
                    compareKey("<", key, firstKey + keysPerBlock))));
      }
    }
    terms.add(compareKey(">=", key, roundCount * keysPerRound));
    return Exprs.buildAnd(List.of(Exprs.buildOr(terms), predicate));
  }

  static Expr compareKey(String operator, Expr key, long bound) {
    return compareKey(operator, key, Literal.of(bound));
  }

  static Expr compareKey(String operator, Expr key, Expr bound) {
    return Call.ofPredicate(operator, Exprs.buildCast(key, DataType.BIGINT), bound);
  }
}
