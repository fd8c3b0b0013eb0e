package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** Date and time arithmetic and functions. */
final class TimeFunctions {
  private TimeFunctions() {}

  static @Nullable Object evaluateCall(CallArguments args) {
    Object first = args.getNonNull(0);
    return switch (args.getFunctionName()) {
      case "+" -> addAmount(first, args.getNonNull(1));
      case "-" ->
          args.getCount() == 1
              ? Intervals.negateInterval(args.getInterval(0))
              : subtractValues(first, args.getNonNull(1));
      case "*", "/" ->
          Intervals.scaleInterval(args.getInterval(0), args.getDouble(1), args.call.hasName("/"));
      case "average" ->
          args.getDouble(1) == 0
              ? null
              : Intervals.scaleInterval(args.getInterval(0), args.getDouble(1), true);
      case "date_add" -> addAmount((Instant) first, args.getInterval(1), args.getZone(2));
      case "extract" -> {
        BigDecimal field =
            DateTimeFieldExtractor.extractField(
                DateTimeUnits.canonicalizeUnit(args.getText(0)),
                args.getNonNull(1),
                args.getArgumentType(1));
        yield field == null ? null : Casts.toDecimal(field, args.getResultType());
      }
      case "date_trunc" -> truncateToUnit(args);
      case "date_bin" -> computeDateBin(args);
      case "oracle_unit" -> OracleDateFunctions.toTruncUnit(args.getText(0));
      case "add_months" -> OracleDateFunctions.addMonths(first, args.getLong(1));
      case "last_day" -> OracleDateFunctions.computeLastDay(first);
      case "months_between" ->
          OracleDateFunctions.computeMonthsBetween(
              requireFinite(first), requireFinite(args.getNonNull(1)));
      case "age" -> computeAge(requireFinite(first), requireFinite(args.getNonNull(1)));
      case "make_date" -> makeDate(args);
      case "make_time" -> DateTimes.createTime(makeTimeMicros(args, 0));
      case "make_timestamp" -> addMicros(makeDate(args).atStartOfDay(), makeTimeMicros(args, 3));
      case "posix_zone" -> TimeZones.toPosixName(args.getText(0));
      case "make_interval" -> makeInterval(args);
      case "justify_days" -> Intervals.justifyDays(args.getInterval(0));
      case "justify_hours" -> Intervals.justifyHours(args.getInterval(0));
      case "justify_interval" -> Intervals.justifyInterval(args.getInterval(0));
      case "isfinite" -> !DateTimes.isInfinite(first);
      case "timezone" ->
          Casts.castValue(
              args.getNonNull(1), args.getArgumentType(1), args.getResultType(), args.getZone(0));
      case Coercions.CAST_IN_ZONE ->
          Casts.castValue(first, args.getArgumentType(0), args.getResultType(), args.getZone(1));
      case "to_timestamp" -> fromEpochSeconds(args.getDouble(0));
      case "round_seconds" -> roundSeconds(first, args.getLong(1));
      default -> throw FunctionErrors.createUnimplementedError(args.call);
    };
  }

  private static LocalDateTime requireFinite(Object value) {
    if (DateTimes.isInfinite(value)) {
      throw new SetwiseException(
          SqlState.DATETIME_FIELD_OVERFLOW, "cannot subtract infinite dates or timestamps");
    }
    return DateTimes.toLocalDateTime(value, ZoneOffset.UTC);
  }

  private static LocalDateTime addMicros(LocalDateTime time, long micros) {
    return DateTimes.checkRange(time.plus(micros, ChronoUnit.MICROS));
  }

  private static long countMicrosBetween(LocalDateTime from, LocalDateTime to) {
    return ChronoUnit.MICROS.between(from, to);
  }

  static Object addAmount(Object value, Object amount) {
    if (DateTimes.isInfinite(value)) {
      return value;
    } else if (value instanceof LocalDate date) {
      return DateTimes.createDate(date.toEpochDay() + (Long) amount);
    }
    Interval interval = (Interval) amount;
    if (value instanceof LocalDateTime time) {
      LocalDateTime inMonth = DateTimes.checkRange(time.plusMonths(interval.months()));
      return addMicros(DateTimes.checkRange(inMonth.plusDays(interval.days())), interval.micros());
    }
    return value instanceof LocalTime time
        ? DateTimes.createTime(
            Math.floorMod(
                DateTimes.toMicros(time) + interval.micros() % DateTimes.MICROS_PER_DAY,
                DateTimes.MICROS_PER_DAY))
        : Intervals.addIntervals((Interval) value, interval);
  }

  /** Adds months and days in the calendar of {@code zone}, and microseconds as elapsed time. */
  static Instant addAmount(Instant value, Interval interval, ZoneId zone) {
    if (DateTimes.isInfinite(value)) {
      return value;
    }
    Instant shifted = value;
    if (interval.months() != 0) {
      shifted =
          DateTimes.toInstant(
              DateTimes.toLocalDateTime(shifted, zone).plusMonths(interval.months()), zone);
    }
    if (interval.days() != 0) {
      shifted =
          DateTimes.toInstant(
              DateTimes.toLocalDateTime(shifted, zone).plusDays(interval.days()), zone);
    }
    return addMicros(requireFinite(shifted), interval.micros()).toInstant(ZoneOffset.UTC);
  }

  private static Object subtractValues(Object left, Object right) {
    if (right instanceof Long days) {
      return addAmount(left, -days);
    } else if (left instanceof LocalTime time) {
      return new Interval(0, 0, DateTimes.toMicros(time) - DateTimes.toMicros((LocalTime) right));
    } else if (left instanceof LocalDate date
        && !DateTimes.isInfinite(left)
        && !DateTimes.isInfinite(right)) {
      return date.toEpochDay() - ((LocalDate) right).toEpochDay();
    }
    return Intervals.justifyHours(
        new Interval(0, 0, countMicrosBetween(requireFinite(right), requireFinite(left))));
  }

  private static Object truncateToUnit(CallArguments args) {
    String unit = DateTimeUnits.canonicalizeUnit(args.getText(0));
    Object value = args.getNonNull(1);
    long micros = DateTimeUnits.getMicrosPerUnit(unit);
    int months = DateTimeUnits.getMonthsPerUnit(unit);
    if (DateTimes.isInfinite(value)) {
      return value;
    } else if (micros == 0 && months == 0 && (!unit.equals("week") || value instanceof Interval)) {
      throw unit.matches("week|timezone.*")
          ? DateTimeUnits.createInvalidUnitError(unit, args.getResultType())
          : FunctionErrors.createInvalidArgumentError(
              "unit "
                  + FunctionErrors.quoteValue(unit)
                  + " not recognized for type "
                  + args.getResultType());
    } else if (value instanceof Interval interval) {
      return months > 0
          ? new Interval(interval.months() / months * months, 0, 0)
          : new Interval(
              interval.months(),
              interval.days(),
              micros == DateTimes.MICROS_PER_DAY ? 0 : interval.micros() / micros * micros);
    } else if (value instanceof Instant instant) {
      ZoneId zone = args.getZone(2);
      LocalDateTime start = truncateToUnit(DateTimes.toLocalDateTime(instant, zone), unit);
      // A unit below a day keeps the offset, so that the two occurrences of a repeated hour stay
      // distinct.
      return micros > 0 && micros < DateTimes.MICROS_PER_DAY
          ? start.toInstant(zone.getRules().getOffset(instant))
          : DateTimes.toInstant(start, zone);
    }
    return truncateToUnit((LocalDateTime) value, unit);
  }

  private static LocalDateTime truncateToUnit(LocalDateTime time, String unit) {
    LocalDate date = time.toLocalDate();
    long micros = DateTimeUnits.getMicrosPerUnit(unit);
    if (micros > 0) {
      return addMicros(
          date.atStartOfDay(), DateTimes.toMicros(time.toLocalTime()) / micros * micros);
    } else if (unit.equals("week")) {
      return DateTimes.checkRange(date.with(DayOfWeek.MONDAY).atStartOfDay());
    }
    int months = DateTimeUnits.getMonthsPerUnit(unit);
    // Centuries and millennia begin with a year 1.
    long elapsed = date.getYear() * 12L + date.getMonthValue() - 1 - (months >= 1200 ? 12 : 0);
    return DateTimes.checkRange(
        date.withDayOfMonth(1).minusMonths(Math.floorMod(elapsed, months)).atStartOfDay());
  }

  private static Object computeDateBin(CallArguments args) {
    Interval stride = args.getInterval(0);
    if (DateTimes.isInfinite(args.getNonNull(1))) {
      return args.getNonNull(1);
    }
    LocalDateTime origin = requireFinite(args.getNonNull(2));
    if (stride.months() != 0) {
      throw FunctionErrors.createUnsupportedError("binning by months or years");
    }
    long width = Intervals.toComparableMicros(stride).longValueExact();
    if (width <= 0) {
      throw new SetwiseException(
          SqlState.DATETIME_FIELD_OVERFLOW, "stride must be greater than zero in date_bin");
    }
    LocalDateTime time = requireFinite(args.getNonNull(1));
    LocalDateTime start = addMicros(time, -Math.floorMod(countMicrosBetween(origin, time), width));
    return Casts.castValue(start, DataType.TIMESTAMP, args.getResultType(), ZoneOffset.UTC);
  }

  /** Subtracts field by field. A borrowed month has the length of the earlier date's month. */
  private static Interval computeAge(LocalDateTime later, LocalDateTime earlier) {
    if (later.isBefore(earlier)) {
      return Intervals.negateInterval(computeAge(/* later= */ earlier, /* earlier= */ later));
    }
    long micros =
        DateTimes.toMicros(later.toLocalTime()) - DateTimes.toMicros(earlier.toLocalTime());
    int days = later.getDayOfMonth() - earlier.getDayOfMonth() - (micros < 0 ? 1 : 0);
    return new Interval(
        OracleDateFunctions.countCalendarMonths(earlier, later) - (days < 0 ? 1 : 0),
        days < 0 ? days + earlier.toLocalDate().lengthOfMonth() : days,
        Math.floorMod(micros, DateTimes.MICROS_PER_DAY));
  }

  private static LocalDate makeDate(CallArguments args) {
    long year = args.getLong(0);
    if (year == 0) {
      throw new SetwiseException(
          SqlState.DATETIME_FIELD_OVERFLOW, "date field value out of range: there is no year 0");
    }
    return DateTimes.createDate(year < 0 ? year + 1 : year, args.getLong(1), args.getLong(2));
  }

  private static long makeTimeMicros(CallArguments args, int firstIndex) {
    long hour = args.getLong(firstIndex);
    long minute = args.getLong(firstIndex + 1);
    double seconds = Math.rint(args.getDouble(firstIndex + 2) * 1e6);
    long micros =
        hour * DateTimes.MICROS_PER_HOUR + minute * DateTimes.MICROS_PER_MINUTE + (long) seconds;
    if (hour < 0
        || minute < 0
        || minute > 59
        || !(seconds >= 0 && seconds <= 60e6)
        || micros > DateTimes.MICROS_PER_DAY) {
      throw new SetwiseException(
          SqlState.DATETIME_FIELD_OVERFLOW,
          "time field value out of range: minute must be 0 to 59, second 0 to 60, and the time 00:00:00 to 24:00:00");
    }
    return micros;
  }

  private static Interval makeInterval(CallArguments args) {
    return new Interval(
        Math.toIntExact(args.getLong(0) * 12 + args.getLong(1)),
        Math.toIntExact(args.getLong(2) * 7 + args.getLong(3)),
        Math.addExact(
            args.getLong(4) * DateTimes.MICROS_PER_HOUR
                + args.getLong(5) * DateTimes.MICROS_PER_MINUTE,
            Intervals.toLongExact(Math.rint(args.getDouble(6) * 1e6))));
  }

  /**
   * Returns PostgreSQL's epoch, 2000-01-01, which determines how fractions of a microsecond round.
   */
  private static LocalDateTime getPostgresEpoch() {
    return LocalDateTime.of(2000, 1, 1, 0, 0);
  }

  private static Object fromEpochSeconds(double seconds) {
    if (Double.isInfinite(seconds)) {
      return DateTimes.getInfinity(seconds > 0 ? 1 : -1, TypeKind.TIMESTAMPTZ);
    }
    double secondsSinceEpoch = seconds - (double) getPostgresEpoch().toEpochSecond(ZoneOffset.UTC);
    return addMicros(getPostgresEpoch(), Intervals.toLongExact(Math.rint(secondsSinceEpoch * 1e6)))
        .toInstant(ZoneOffset.UTC);
  }

  private static Object roundSeconds(Object value, long precision) {
    if (DateTimes.isInfinite(value)) {
      return value;
    } else if (value instanceof Interval interval) {
      return new Interval(
          interval.months(), interval.days(), roundMicros(interval.micros(), precision));
    } else if (value instanceof LocalTime time) {
      return DateTimes.createTime(roundMicros(DateTimes.toMicros(time), precision));
    }
    LocalDateTime time =
        addMicros(
            getPostgresEpoch(),
            roundMicros(countMicrosBetween(getPostgresEpoch(), requireFinite(value)), precision));
    return value instanceof Instant ? time.toInstant(ZoneOffset.UTC) : time;
  }

  private static long roundMicros(long micros, long precision) {
    int scale = (int) Math.max(0, Math.min(precision, 6)) - 6;
    return BigDecimal.valueOf(micros).setScale(scale, RoundingMode.HALF_UP).longValueExact();
  }
}
