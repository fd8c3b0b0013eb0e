package dev.setwise.adapters.duckdb;

import dev.setwise.core.function.TimeZones;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import org.duckdb.DuckDBDataChunkReader;
import org.duckdb.DuckDBReadableVector;
import org.duckdb.DuckDBWritableVector;
import org.jspecify.annotations.Nullable;

/**
 * Converts between instants and local times in a constant zone, both as microseconds since the
 * epoch. It uses Java's zone rules, so its results match constant folding's.
 */
final class StagingTimeZones {
  private static final long MICROS_PER_SECOND = 1_000_000;

  /** About 3,000 years. Beyond them the result is NULL, and the caller checks the range. */
  private static final long MAX_MICROS = 100_000_000_000L * MICROS_PER_SECOND;

  private StagingTimeZones() {}

  /** Converts argument 1 in the zone of argument 0, to an instant or else to a local time. */
  static void convertTimes(
      DuckDBDataChunkReader input, DuckDBWritableVector output, boolean toInstant) {
    DuckDBReadableVector times = input.vector(1);
    ZoneRules rules = null;
    // The current offset applies to the input seconds from start, inclusive, to end.
    long start = 0;
    long end = 0;
    long offsetSeconds = 0;
    for (int row = 0; row < input.rowCount(); row++) {
      if (times.isNull(row) || Math.abs(times.getLong(row)) > MAX_MICROS) {
        output.setNull(row);
        continue;
      }
      long micros = times.getLong(row);
      long seconds = Math.floorDiv(micros, MICROS_PER_SECOND);
      if (seconds < start || seconds >= end) {
        rules =
            rules != null ? rules : TimeZones.resolveZone(input.vector(0).getString(0)).getRules();
        Instant instant =
            toInstant ? findInstantWithOffset(rules, seconds) : Instant.ofEpochSecond(seconds);
        offsetSeconds = rules.getOffset(instant).getTotalSeconds();
        start = seconds;
        end = findNextChange(rules.nextTransition(instant), toInstant);
      }
      output.setLong(
          row, micros + (toInstant ? -offsetSeconds : offsetSeconds) * MICROS_PER_SECOND);
    }
  }

  /**
   * Returns an instant that has the offset of a local time. In a gap that is the earlier offset,
   * and in an overlap the later one.
   */
  private static Instant findInstantWithOffset(ZoneRules rules, long localSeconds) {
    LocalDateTime time = LocalDateTime.ofEpochSecond(localSeconds, 0, ZoneOffset.UTC);
    ZoneOffsetTransition transition = rules.getTransition(time);
    return transition == null
        ? time.toInstant(rules.getOffset(time))
        : transition.getInstant().minusSeconds(transition.isGap() ? 1 : 0);
  }

  private static long findNextChange(@Nullable ZoneOffsetTransition transition, boolean isLocal) {
    return transition == null
        ? Long.MAX_VALUE
        : transition.toEpochSecond()
            + (isLocal ? transition.getOffsetAfter().getTotalSeconds() : 0);
  }
}
