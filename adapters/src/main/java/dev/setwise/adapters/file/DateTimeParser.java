package dev.setwise.adapters.file;

import java.time.LocalDate;
import java.time.Month;
import java.time.Year;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Parses dates and times in common formats. The fields hold the result of the last parse. */
final class DateTimeParser {
  static final long MICROS_PER_DAY = 86_400_000_000L;
  static final long MICROS_PER_SECOND = 1_000_000;

  private static final int MAX_LENGTH = 64;
  private static final int NONE = -1;

  boolean hasTime;
  boolean hasOffset;
  boolean hasSubmicroseconds;
  long micros;
  int offsetSeconds;

  private final @Nullable DatePattern pattern;
  private final long[] epochDays = new long[3];
  private char[] text = {};
  private int position;
  private int end;

  DateTimeParser(@Nullable DatePattern pattern) {
    this.pattern = pattern;
  }

  /** Returns the epoch day under the lowest date format bit in {@code formats}. */
  long getEpochDay(int formats) {
    return epochDays[
        Integer.numberOfTrailingZeros((formats & CandidateTypes.DATE) / CandidateTypes.DAY_FIRST)];
  }

  /** Returns whether the date formats in {@code formats} yield different days. */
  boolean hasDifferentDays(int formats) {
    for (int remainingFormats = formats;
        remainingFormats != 0;
        remainingFormats &= remainingFormats - 1) {
      if (getEpochDay(remainingFormats) != getEpochDay(formats)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Returns the {@link CandidateTypes} bits under which the text in {@code source} is a date or a
   * time.
   */
  int parseDateTime(char[] source, int from, int to) {
    return parseIsoDate(source, from, to) ? CandidateTypes.DATE : parseAnyFormat(source, from, to);
  }

  /** Parses YYYY-MM-DD, which has every date format, unless the file has a date pattern. */
  boolean parseIsoDate(char[] source, int from, int to) {
    if (to - from != 10 || source[from + 4] != '-' || source[from + 7] != '-' || pattern != null) {
      return false;
    }
    int digits = 0;
    for (int i = 0; i < 10; i++) {
      int digit = source[from + i] - '0';
      if (digit >= 0 && digit <= 9) {
        digits = digits * 10 + digit;
      } else if (i != 4 && i != 7) {
        return false;
      }
    }
    hasTime = false;
    hasOffset = false;
    hasSubmicroseconds = false;
    micros = 0;
    return storeDate(CandidateTypes.DATE, digits / 10_000, digits / 100 % 100, digits % 100) != 0;
  }

  private int parseAnyFormat(char[] source, int from, int to) {
    hasTime = false;
    hasOffset = false;
    hasSubmicroseconds = false;
    micros = 0;
    if (to - from > MAX_LENGTH) {
      return 0;
    }
    TemporalAccessor fields =
        pattern == null ? null : pattern.parseFields(new String(source, from, to - from));
    if (fields != null) {
      return storeFields(fields);
    }
    text = source;
    position = from;
    end = to;
    if (to - from >= 7 && (source[from + 1] == ':' || source[from + 2] == ':')) {
      return parseTime() && position == end && !hasOffset ? CandidateTypes.TIME : 0;
    }
    int formats = parseDate();
    if (formats != 0 && position < end) {
      skipCharacter(',');
      boolean hasSeparator = skipCharacter(' ') || skipCharacter('T');
      return hasSeparator && parseTime() && position == end ? formats : 0;
    }
    return formats;
  }

  private int storeFields(TemporalAccessor fields) {
    Arrays.fill(epochDays, fields.getLong(ChronoField.EPOCH_DAY));
    hasTime = fields.isSupported(ChronoField.MICRO_OF_DAY);
    micros = hasTime ? fields.getLong(ChronoField.MICRO_OF_DAY) : 0;
    hasSubmicroseconds = hasTime && fields.getLong(ChronoField.NANO_OF_SECOND) % 1000 != 0;
    hasOffset = fields.isSupported(ChronoField.OFFSET_SECONDS);
    offsetSeconds = hasOffset ? fields.get(ChronoField.OFFSET_SECONDS) : 0;
    return CandidateTypes.DATE;
  }

  private int parseDate() {
    int start = position;
    int firstField = parseDigits(1, 4);
    if (firstField == NONE) {
      int month = parseMonthName();
      int day = skipCharacter(' ') ? parseDigits(1, 2) : NONE;
      skipCharacter(',');
      return skipCharacter(' ') ? storeDate(CandidateTypes.DATE, parseDigits(4, 4), month, day) : 0;
    }
    boolean yearFirst = position - start == 4;
    if (position == end || position - start == 3) {
      return 0;
    }
    char separator = text[position++];
    int secondField =
        separator == '-' || separator == '/' || separator == '.' ? parseDigits(1, 2) : NONE;
    boolean hasMonthName =
        secondField == NONE && (separator == '-' || separator == ' ' || separator == '/');
    secondField = hasMonthName ? parseMonthName() : secondField;
    if (secondField == NONE || !skipCharacter(separator)) {
      return 0;
    }
    if (yearFirst) {
      return storeDate(CandidateTypes.DATE, firstField, secondField, parseDigits(1, 2));
    }
    int thirdFieldStart = position;
    int thirdField = parseDigits(2, 4);
    boolean shortYear = position - thirdFieldStart == 2;
    // Without a {@code pattern}, 1.2.10 is more likely a version number than a date.
    if (thirdField == NONE
        || position - thirdFieldStart == 3
        || (shortYear && !hasMonthName && separator != '/' && pattern == null)) {
      return 0;
    }
    int year = shortYear ? expandTwoDigitYear(thirdField) : thirdField;
    if (hasMonthName) {
      return storeDate(CandidateTypes.DATE, year, secondField, firstField);
    }
    int formats = storeDate(CandidateTypes.DAY_FIRST, year, secondField, firstField);
    // Dates that are separated by points are day-first.
    if (separator != '.' || pattern != null) {
      formats |= storeDate(CandidateTypes.MONTH_FIRST, year, firstField, secondField);
    }
    if (shortYear && thirdFieldStart - start == 6) {
      formats |=
          storeDate(
              CandidateTypes.YEAR_FIRST, expandTwoDigitYear(firstField), secondField, thirdField);
    }
    return formats;
  }

  private static int expandTwoDigitYear(int twoDigits) {
    return DatePattern.TWO_DIGIT_YEAR_BASE
        + Math.floorMod(twoDigits - DatePattern.TWO_DIGIT_YEAR_BASE, 100);
  }

  private int storeDate(int formats, int year, int month, int day) {
    if (year < 1
        || month < 1
        || month > 12
        || day < 1
        || day > Month.of(month).length(Year.isLeap(year))) {
      return 0;
    }
    long epochDay = LocalDate.of(year, month, day).toEpochDay();
    for (int i = 0; i < epochDays.length; i++) {
      if ((formats & (CandidateTypes.DAY_FIRST << i)) != 0) {
        epochDays[i] = epochDay;
      }
    }
    return formats;
  }

  private int parseMonthName() {
    int start = position;
    while (position < end && Character.isLetter(text[position])) {
      position++;
    }
    String word = new String(text, start, position - start);
    for (int i = 1; i <= 12 && word.length() >= 3; i++) {
      String name = Month.of(i).name();
      if (name.regionMatches(true, 0, word, 0, word.length())) {
        return i;
      }
    }
    return NONE;
  }

  private boolean parseTime() {
    int hour = parseDigits(1, 2);
    int minute = skipCharacter(':') ? parseDigits(2, 2) : NONE;
    boolean hasSeconds = skipCharacter(':');
    int second = hasSeconds ? parseDigits(2, 2) : 0;
    long fraction = 0;
    if (hasSeconds && (skipCharacter('.') || skipCharacter(','))) {
      int start = position;
      fraction = parseDigits(1, 9);
      for (int digitCount = position - start; digitCount < 9; digitCount++) {
        fraction *= 10;
      }
      // This scanner stops after nine digits, but a column with a declared type reads more.
      for (int i = start; i < end && text[i] >= '0' && text[i] <= '9'; i++) {
        hasSubmicroseconds |= i - start >= 6 && text[i] != '0';
      }
    }
    skipCharacter(' ');
    boolean isPm = skipKeyword("PM");
    if (isPm || skipKeyword("AM")) {
      hour = hour < 1 || hour > 12 ? NONE : hour % 12 + (isPm ? 12 : 0);
      skipCharacter(' ');
    }
    hasTime = true;
    micros = ((hour * 60L + minute) * 60 + second) * MICROS_PER_SECOND + (fraction + 500) / 1000;
    return (hour | minute | second | fraction) >= 0
        && hour < 24
        && minute < 60
        && second < 60
        && parseOffset();
  }

  private boolean parseOffset() {
    hasOffset = position < end;
    offsetSeconds = 0;
    if (position == end || skipKeyword("Z") || skipKeyword("UTC") || skipKeyword("GMT")) {
      return true;
    }
    int sign = skipCharacter('+') ? 1 : skipCharacter('-') ? -1 : 0;
    int hours = parseDigits(2, 2);
    int minutes = skipCharacter(':') || position < end ? parseDigits(2, 2) : 0;
    int seconds = skipCharacter(':') ? parseDigits(2, 2) : 0;
    offsetSeconds = sign * ((hours * 60 + minutes) * 60 + seconds);
    return sign != 0 && (hours | minutes | seconds) >= 0 && hours < 16 && minutes < 60;
  }

  private int parseDigits(int minDigits, int maxDigits) {
    int start = position;
    int value = 0;
    while (position < end
        && position - start < maxDigits
        && text[position] >= '0'
        && text[position] <= '9') {
      value = value * 10 + (text[position++] - '0');
    }
    return position - start >= minDigits ? value : NONE;
  }

  private boolean skipCharacter(char expected) {
    boolean matches = position < end && text[position] == expected;
    position += matches ? 1 : 0;
    return matches;
  }

  private boolean skipKeyword(String upperCaseKeyword) {
    for (int i = 0; i < upperCaseKeyword.length(); i++) {
      if (position + i >= end
          || Character.toUpperCase(text[position + i]) != upperCaseKeyword.charAt(i)) {
        return false;
      }
    }
    position += upperCaseKeyword.length();
    return true;
  }
}
