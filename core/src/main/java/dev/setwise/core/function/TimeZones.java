package dev.setwise.core.function;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.cache.Caches;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Resolves PostgreSQL's time zone names. */
public final class TimeZones {
  /** Abbreviations are fixed offsets, in minutes east, even where a region has the same name. */
  private static final String ABBREVIATIONS =
      " utc=0 gmt=0 z=0 zulu=0 ut=0 uct=0 wet=0 bst=60 cet=60 met=60 cest=120 mest=120 eet=120"
          + " eest=180 sast=120 ist=120 hkt=480 awst=480 jst=540 kst=540 acst=570 aest=600 aedt=660"
          + " nzst=720 nzdt=780 ast=-240 adt=-180 est=-300 edt=-240 cst=-360 cdt=-300 mst=-420"
          + " mdt=-360 pst=-480 pdt=-420 akst=-540 akdt=-480 hst=-600 ";

  private static final Cache<String, ZoneId> ZONE_CACHE = Caches.createBounded(1000);

  private TimeZones() {}

  /** Returns the literal that names {@code zone} in a call. */
  static Literal toLiteral(ZoneId zone) {
    if (zone.normalized() instanceof ZoneOffset offset) {
      int offsetSeconds = offset.getTotalSeconds();
      return Literal.of(
          offsetSeconds == 0 ? "UTC" : "UTC" + ZoneOffset.ofTotalSeconds(-offsetSeconds).getId());
    }
    return Literal.of(
        switch (zone.getId()) {
          case "CET", "MET" -> "Europe/Brussels";
          case "EET" -> "Europe/Athens";
          case "WET" -> "Europe/Lisbon";
          default -> zone.getId();
        });
  }

  /**
   * Converts a numeric offset that is positive east of Greenwich to a zone name. Keeps other names.
   */
  static String toPosixName(String name) {
    if (!name.matches("(?s)[-+\\d].*")) {
      return name;
    }
    Matcher offset =
        Pattern.compile("([-+])(0?\\d|1[0-5])(?:([0-5]\\d)|:([0-5]?\\d)?(?::([0-5]?\\d)?)?)?")
            .matcher(name);
    if (!offset.matches()) {
      throw FunctionErrors.createInvalidArgumentError(
          "invalid numeric time zone "
              + FunctionErrors.quoteValue(name)
              + ": expected a sign and at most 15:59:59");
    }
    String digits =
        offset.group(2)
            + ":"
            + Objects.toString(offset.group(3), Objects.toString(offset.group(4), "0"))
            + ":"
            + Objects.toString(offset.group(5), "0");
    return Coercions.getZoneName(parseOffset(offset.group(1).equals("-"), digits));
  }

  /** Returns a name that {@link #resolveZone} resolves to {@code zone}. */
  public static String formatZone(ZoneId zone) {
    return (String) Objects.requireNonNull(toLiteral(zone).value());
  }

  public static ZoneId resolveZone(String name) {
    ZoneId zone =
        ZONE_CACHE.asMap().computeIfAbsent(name.toLowerCase(Locale.ROOT), TimeZones::findZone);
    if (zone == null) {
      throw FunctionErrors.createInvalidArgumentError(
          "time zone " + FunctionErrors.quoteValue(name) + " not recognized");
    }
    return zone;
  }

  static @Nullable ZoneId findZone(String lower) {
    int entryIndex = ABBREVIATIONS.indexOf(" " + lower + "=");
    if (entryIndex >= 0) {
      int valueIndex = entryIndex + lower.length() + 2;
      return ZoneOffset.ofTotalSeconds(
          60
              * Integer.parseInt(
                  ABBREVIATIONS, valueIndex, ABBREVIATIONS.indexOf(' ', valueIndex), 10));
    }
    for (String id : ZoneId.getAvailableZoneIds()) {
      if (id.equalsIgnoreCase(lower)) {
        return ZoneId.of(id);
      }
    }
    // A POSIX offset is positive west of Greenwich.
    Matcher posix =
        Pattern.compile("(?:[a-z]{3,})?([+-]?)(\\d\\d?(?::\\d\\d){0,2})").matcher(lower);
    try {
      return posix.matches() ? parseOffset(!posix.group(1).equals("-"), posix.group(2)) : null;
    } catch (DateTimeException e) {
      return null;
    }
  }

  /** Parses an offset of hours, optionally followed by minutes and seconds after colons. */
  static ZoneOffset parseOffset(boolean isNegative, String digits) {
    int seconds = 0;
    int unit = 3600;
    for (String part : digits.split(":", -1)) {
      seconds += unit * Integer.parseInt(part);
      unit /= 60;
    }
    return ZoneOffset.ofTotalSeconds(isNegative ? -seconds : seconds);
  }
}
