package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Implements {@code to_date} and {@code to_timestamp}, with PostgreSQL's lenient separator
 * matching.
 */
final class DateTimePatternParser {
  private static final Set<String> NON_NUMERIC_KEYWORDS =
      Set.of("MON MONTH DAY DY AM A.M. PM P.M. AD A.D. BC B.C. FX TZ TZH OF RM".split(" "));

  private final String text;
  private final List<FormatPattern.Token> tokens;
  private final Map<String, Long> fields = new HashMap<>();
  private int offset;

  /** The number of characters skipped beyond those that the format specifies. */
  private int extraSkippedCount;

  private int yearDigits = 4;
  private boolean isTwelveHourClock;
  private boolean isNegativeOffset;

  DateTimePatternParser(String text, String format) {
    this.text = text;
    this.tokens = FormatPattern.parseDateTimeFormat(format);
    boolean isFixedFormat = false;
    for (int i = 0; i < tokens.size() && offset < text.length(); i++) {
      FormatPattern.Token token = tokens.get(i);
      boolean keyword = !token.keyword().isEmpty();
      isFixedFormat |= token.keyword().equals("FX");
      if (!isFixedFormat && (keyword || i == 0)) {
        extraSkippedCount += skipSpaces();
      }
      if (!keyword) {
        skipCharacter(token, isFixedFormat);
      } else if (!token.keyword().equals("FX")) {
        readField(token, i);
        extraSkippedCount = isFixedFormat ? 0 : skipSpaces();
      }
    }
  }

  private int skipSpaces() {
    int startOffset = offset;
    while (offset < text.length() && Character.isWhitespace(text.charAt(offset))) {
      offset++;
    }
    return offset - startOffset;
  }

  private static boolean isSeparator(char character) {
    return Character.isWhitespace(character)
        || (character < 127 && !Character.isLetterOrDigit(character));
  }

  private void skipCharacter(FormatPattern.Token token, boolean isFixedFormat) {
    // A quoted character, whose fill flag is set, matches any single character.
    boolean separator = !token.fillMode() && isSeparator(token.text().charAt(0));
    if (offset == text.length()) {
      return;
    } else if (!isFixedFormat && separator) {
      boolean present = isSeparator(text.charAt(offset));
      offset += present ? 1 : 0;
      extraSkippedCount -= present ? 0 : 1;
    } else if (!isFixedFormat && extraSkippedCount > 0) {
      extraSkippedCount--;
    } else {
      offset = text.offsetByCodePoints(offset, 1);
    }
  }

  private void readField(FormatPattern.Token token, int index) {
    String keyword = token.keyword();
    switch (keyword) {
      case "YYYY", "YYY", "YY", "Y" -> {
        int startOffset = offset;
        long year = readNumber(index, keyword.length());
        yearDigits = keyword.length();
        setField(
            "year", yearDigits < 4 && offset - startOffset < 4 ? expandPartialYear(year) : year);
      }
      case "RRRR", "RR" -> readRoundedYear(token, index);
      case "FF", "FF7", "FF8", "FF9" -> readNanoseconds(token, index);
      case "MM", "DD", "DDD", "MI", "SS", "TZM", "Q", "D" ->
          setField(keyword, readNumber(index, keyword.equals("TZM") ? 2 : keyword.length()));
      case "J" -> setField(keyword, readNumber(index, 1));
      case "HH24", "HH12", "HH" -> {
        isTwelveHourClock |= !keyword.equals("HH24");
        setField("hour", readNumber(index, 2));
      }
      case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6" -> readFraction(keyword, index);
      case "MONTH", "MON" -> setField("MM", readName(token, DateTimes.MONTH_NAMES) + 1);
      case "DAY", "DY" -> readName(token, DateTimes.DAY_NAMES);
      case "AM", "PM", "A.M.", "P.M." -> {
        isTwelveHourClock = true;
        setField(
            "pm",
            readName(token, keyword.contains(".") ? List.of("A.M.", "P.M.") : List.of("AM", "PM")));
      }
      case "AD", "BC", "A.D.", "B.C." ->
          setField(
              "bc",
              readName(
                  token, keyword.contains(".") ? List.of("A.D.", "B.C.") : List.of("AD", "BC")));
      case "TZH" -> {
        boolean signed = text.startsWith("+", offset) || text.startsWith("-", offset);
        isNegativeOffset =
            signed
                ? text.charAt(offset++) == '-'
                : extraSkippedCount > 0 && text.charAt(offset - 1) == '-';
        setField(keyword, readNumber(index, 2));
      }
      default ->
          throw FunctionErrors.createUnsupportedError("reading the format field " + token.text());
    }
    for (int i = 0; i < token.ordinal().length() && offset < text.length(); i++) {
      offset++;
    }
  }

  private void readFraction(String keyword, int index) {
    int startOffset = offset;
    int width = keyword.equals("MS") ? 3 : keyword.equals("US") ? 6 : keyword.charAt(2) - '0';
    long digits = readNumber(index, width);
    int fractionDigits = Math.min(offset - startOffset, keyword.equals("MS") ? 3 : 6);
    setField(keyword.equals("MS") ? "MS" : "US", digits * (long) Math.pow(10, 6 - fractionDigits));
    if (keyword.startsWith("FF")) {
      fields.put("places", (long) width);
    }
  }

  /** Reads Oracle's RR or RRRR, where a year of one or two digits is in 1950 to 2049. */
  private void readRoundedYear(FormatPattern.Token token, int index) {
    String digits = readUnsignedDigits(token, index, token.keyword().length(), 4);
    long year = Long.parseLong(digits);
    if (digits.length() <= 2) {
      year += year < 50 ? 2000 : 1900;
    } else if (year == 0) {
      throw FunctionErrors.createFieldOverflowError(text);
    }
    setField("year", year);
  }

  /** Reads Oracle's FF or FF7 to FF9, rounded to microseconds. */
  private void readNanoseconds(FormatPattern.Token token, int index) {
    int width = token.keyword().equals("FF") ? 9 : token.keyword().charAt(2) - '0';
    String digits = readUnsignedDigits(token, index, width, width);
    long nanoseconds = Long.parseLong(digits + "0".repeat(9 - digits.length()));
    setField("US", nanoseconds / 1000);
    setField("carry", nanoseconds % 1000 >= 500 ? 1 : 0);
  }

  private String readUnsignedDigits(
      FormatPattern.Token token, int index, int width, int maxDigits) {
    int start = offset;
    readNumber(index, width);
    String digits = text.substring(start, offset).strip();
    if (digits.length() > maxDigits || !Character.isDigit(digits.charAt(0))) {
      offset = start;
      throw createInvalidValueError(token);
    }
    return digits;
  }

  private static long expandPartialYear(long year) {
    return year
        + (year < 70 ? 2000 : year < 100 ? 1900 : year < 520 ? 2000 : year < 1000 ? 1000 : 0);
  }

  /**
   * Reads all consecutive digits, or only {@code width} of them if the next field is numeric too.
   */
  private long readNumber(int index, int width) {
    FormatPattern.Token token = tokens.get(index);
    FormatPattern.Token next = index + 1 < tokens.size() ? tokens.get(index + 1) : null;
    boolean isFixedWidth =
        !token.fillMode()
            && token.ordinal().isEmpty()
            && next != null
            && (next.keyword().isEmpty()
                ? Character.isDigit(next.text().charAt(0))
                : !NON_NUMERIC_KEYWORDS.contains(next.keyword()));
    skipSpaces();
    int limit = isFixedWidth ? Math.min(offset + width, text.length()) : text.length();
    int digits = text.startsWith("-", offset) || text.startsWith("+", offset) ? offset + 1 : offset;
    int end = digits;
    while (end < limit && text.charAt(end) >= '0' && text.charAt(end) <= '9') {
      end++;
    }
    if (end == digits || (isFixedWidth && end < offset + width)) {
      throw createInvalidValueError(token);
    }
    double value = Double.parseDouble(text.substring(offset, end));
    if (Math.abs(value) > Integer.MAX_VALUE) {
      throw FunctionErrors.createFieldOverflowError(text);
    }
    offset = end;
    return (long) value;
  }

  private int readName(FormatPattern.Token token, List<String> names) {
    for (int i = 0; i < names.size(); i++) {
      int length =
          token.keyword().equals("MON") || token.keyword().equals("DY") ? 3 : names.get(i).length();
      if (text.regionMatches(true, offset, names.get(i), 0, length)) {
        offset += length;
        return i;
      }
    }
    throw createInvalidValueError(token);
  }

  private void setField(String field, long value) {
    if (getField(field) != 0 && getField(field) != value) {
      throw new SetwiseException(
          SqlState.INVALID_DATETIME_FORMAT,
          "conflicting values for field " + field + " in " + FunctionErrors.quoteValue(text));
    }
    fields.put(field, value);
  }

  private long getField(String field) {
    return fields.getOrDefault(field, 0L);
  }

  LocalDate toDate() {
    toTimeMicros();
    if (getField("J") != 0) {
      return DateTimes.createDate(getField("J") - DateTimes.JULIAN_EPOCH);
    }
    long year = getField("bc") == 1 ? -getField("year") : getField("year");
    year += year < 0 ? 1 : 0;
    if (getField("DDD") != 0 && getField("MM") <= 1 && getField("DD") <= 1) {
      LocalDate day = DateTimes.createDate(year, 1, 1).plusDays(getField("DDD") - 1);
      if (day.getYear() != year) {
        throw FunctionErrors.createFieldOverflowError(text);
      }
      return day;
    }
    return DateTimes.createDate(
        year, getField("MM") == 0 ? 1 : getField("MM"), getField("DD") == 0 ? 1 : getField("DD"));
  }

  private long toTimeMicros() {
    long hour = getField("hour");
    if (isTwelveHourClock) {
      if (hour < 1 || hour > 12) {
        throw new SetwiseException(
            SqlState.INVALID_DATETIME_FORMAT, "hour " + hour + " is invalid for the 12-hour clock");
      }
      hour = hour % 12 + 12 * getField("pm");
    }
    long fraction = getField("MS") + getField("US");
    if (!isInRange(hour, 24)
        || !isInRange(getField("MI"), 60)
        || !isInRange(getField("SS"), 60)
        || !isInRange(fraction, DateTimes.MICROS_PER_SECOND)) {
      throw FunctionErrors.createFieldOverflowError(text);
    }
    long step = (long) Math.pow(10, 6 - fields.getOrDefault("places", 6L).intValue());
    return ((hour * 60 + getField("MI")) * 60 + getField("SS")) * DateTimes.MICROS_PER_SECOND
        + (fraction + step / 2) / step * step
        + getField("carry");
  }

  private static boolean isInRange(long value, long limit) {
    return value >= 0 && value < limit;
  }

  Instant toInstant(ZoneId zone) {
    LocalDateTime time = toDate().atStartOfDay().plus(toTimeMicros(), ChronoUnit.MICROS);
    if (!isInRange(getField("TZH"), 16) || !isInRange(getField("TZM"), 60)) {
      throw new SetwiseException(
          SqlState.INVALID_TIME_ZONE_DISPLACEMENT_VALUE,
          "time zone displacement out of range: " + FunctionErrors.quoteValue(text));
    }
    boolean hasOffset = fields.containsKey("TZH") || fields.containsKey("TZM");
    return DateTimes.toInstant(
        time,
        hasOffset
            ? TimeZones.parseOffset(isNegativeOffset, getField("TZH") + ":" + getField("TZM"))
            : zone);
  }

  private SetwiseException createInvalidValueError(FormatPattern.Token token) {
    return new SetwiseException(
        SqlState.INVALID_DATETIME_FORMAT,
        "invalid value "
            + FunctionErrors.quoteValue(text.substring(offset))
            + " for "
            + FunctionErrors.quoteValue(token.text()));
  }
}
