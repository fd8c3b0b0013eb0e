package dev.setwise.planner.compare;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Disjoint intervals of an integer key, in key order, in which two relations have equal rows. */
record EqualSegments(List<Segment> segments) {
  static final EqualSegments NONE = new EqualSegments(List.of());

  /** The keys from {@code startKey} up to but excluding {@code endKey}. */
  record Segment(long startKey, long endKey, long rowCount) {}

  /** Merges the adjacent ones of {@code segments}, and keeps as many as a predicate can list. */
  static EqualSegments of(List<Segment> segments) {
    Comparator<Segment> keyOrder = Comparator.comparingLong(Segment::startKey);
    List<Segment> mergedSegments = new ArrayList<>();
    for (Segment segment : segments.stream().sorted(keyOrder).toList()) {
      if (!mergedSegments.isEmpty() && mergedSegments.getLast().endKey() == segment.startKey()) {
        Segment previous = mergedSegments.removeLast();
        mergedSegments.add(
            new Segment(
                previous.startKey(), segment.endKey(), previous.rowCount() + segment.rowCount()));
      } else {
        mergedSegments.add(segment);
      }
    }
    return new EqualSegments(
        mergedSegments.stream()
            .sorted(Comparator.comparingLong(Segment::rowCount).reversed())
            .limit(RangePartitioning.MAX_LISTED_BLOCKS)
            .sorted(keyOrder)
            .toList());
  }

  long countRows() {
    return segments.stream().mapToLong(Segment::rowCount).sum();
  }

  /** Returns the predicate that {@code key}, which is not NULL, is in none of the segments. */
  Expr buildIsOutside(Expr key) {
    List<Expr> gaps = new ArrayList<>();
    List<Expr> bounds = new ArrayList<>();
    for (Segment segment : segments) {
      bounds.add(RangePartitioning.compareKey("<", key, segment.startKey()));
      gaps.add(Exprs.buildAnd(List.copyOf(bounds)));
      bounds.clear();
      bounds.add(RangePartitioning.compareKey(">=", key, segment.endKey()));
    }
    gaps.add(Exprs.buildAnd(bounds));
    return Exprs.buildOr(gaps);
  }
}
