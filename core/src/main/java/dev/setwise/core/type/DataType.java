package dev.setwise.core.type;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A data type of PostgreSQL's type system.
 *
 * @param precision the digit count of a DECIMAL, or the maximum length of a TEXT or CHAR; otherwise
 *     0
 * @param scale the fraction digit count of a DECIMAL; otherwise 0
 * @param name the site's name for an ENUM or OTHER type, or "varchar" for an unbounded varchar;
 *     otherwise empty
 * @param site the site that defines an ENUM or OTHER type; empty for a built-in PostgreSQL type
 * @param labels an ENUM's labels, in order. For an integer type or its array, the catalog type by
 *     which clients know it, if any
 */
public record DataType(
    @JsonProperty("kind") TypeKind kind,
    @JsonProperty("precision") int precision,
    @JsonProperty("scale") int scale,
    @JsonProperty("name") String name,
    @JsonProperty("site") String site,
    @JsonProperty("labels") List<String> labels) {
  public static final int MAX_DECIMAL_DIGITS = 38;

  /** The scale of every decimal quotient and average. */
  public static final int QUOTIENT_SCALE = 16;

  public static final DataType BOOLEAN = of(TypeKind.BOOLEAN);
  public static final DataType SMALLINT = of(TypeKind.SMALLINT);
  public static final DataType INT = of(TypeKind.INT);
  public static final DataType BIGINT = of(TypeKind.BIGINT);
  public static final DataType NUMERIC = of(TypeKind.NUMERIC);
  public static final DataType REAL = of(TypeKind.REAL);
  public static final DataType DOUBLE = of(TypeKind.DOUBLE);
  public static final DataType TEXT = of(TypeKind.TEXT);
  public static final DataType DATE = of(TypeKind.DATE);
  public static final DataType TIME = of(TypeKind.TIME);
  public static final DataType TIMESTAMP = of(TypeKind.TIMESTAMP);
  public static final DataType TIMESTAMPTZ = of(TypeKind.TIMESTAMPTZ);
  public static final DataType INTERVAL = of(TypeKind.INTERVAL);
  public static final DataType UUID = of(TypeKind.UUID);
  public static final DataType BYTES = of(TypeKind.BYTES);
  public static final DataType UNKNOWN = of(TypeKind.UNKNOWN);

  /** A numeric that may be NaN or infinite, with which only PostgreSQL can compute. */
  public static final DataType SITE_NUMERIC = ofOther("numeric", "");

  public static DataType of(TypeKind kind) {
    return new DataType(kind, 0, 0, "", "", List.of());
  }

  /**
   * Returns a fixed-scale decimal type, or NUMERIC if {@code precision} or {@code scale} is out of
   * its range.
   */
  public static DataType ofDecimal(int precision, int scale) {
    return precision > MAX_DECIMAL_DIGITS || scale > precision || scale < 0
        ? NUMERIC
        : new DataType(TypeKind.DECIMAL, precision, scale, "", "", List.of());
  }

  /**
   * Returns a varchar type, unbounded if {@code length} is 0. It differs from text only in
   * combination with a char operand.
   */
  public static DataType ofVarchar(int length) {
    return new DataType(TypeKind.TEXT, length, 0, length == 0 ? "varchar" : "", "", List.of());
  }

  public static DataType ofChar(int length) {
    return new DataType(TypeKind.CHAR, length, 0, "", "", List.of());
  }

  public static DataType ofEnum(String name, String site, List<String> labels) {
    return new DataType(TypeKind.ENUM, 0, 0, name, site, List.copyOf(labels));
  }

  public static DataType ofOther(String name, String site) {
    return new DataType(TypeKind.OTHER, 0, 0, name, site, List.of());
  }

  public DataType withLabels(List<String> newLabels) {
    return new DataType(kind, precision, scale, name, site, newLabels);
  }

  public boolean isVarchar() {
    return kind == TypeKind.TEXT && (precision > 0 || !name.isEmpty());
  }

  /** Returns whether this is text or varchar with no length limit. */
  public boolean isUnlimitedText() {
    return kind == TypeKind.TEXT && precision == 0;
  }

  /**
   * Returns the typical transfer size of one value in bytes, for use when statistics are missing.
   */
  public int estimateWidth() {
    return switch (kind) {
      case BOOLEAN, SMALLINT -> 2;
      case INT, REAL, DATE -> 4;
      case BIGINT, DOUBLE, TIME, TIMESTAMP, TIMESTAMPTZ, DECIMAL, ENUM -> 8;
      case NUMERIC, INTERVAL, UUID -> 16;
      case TEXT, CHAR -> precision > 0 ? Math.min(precision, 32) : 24;
      case BYTES, OTHER, UNKNOWN -> 64;
    };
  }

  // Implemented explicitly, because a record's generated methods take tens of milliseconds to
  // bootstrap.
  @Override
  public boolean equals(@Nullable Object other) {
    return this == other
        || (other instanceof DataType that
            && kind == that.kind
            && precision == that.precision
            && scale == that.scale
            && name.equals(that.name)
            && site.equals(that.site)
            && labels.equals(that.labels));
  }

  @Override
  public int hashCode() {
    return (kind.name().hashCode() * 31 + precision) * 31 + scale;
  }

  /** Returns the PostgreSQL type name. */
  @Override
  public String toString() {
    return switch (kind) {
      case INT -> "integer";
      case DECIMAL -> "numeric(" + precision + "," + scale + ")";
      case DOUBLE -> "double precision";
      case TEXT -> precision > 0 ? "varchar(" + precision + ")" : isVarchar() ? name : "text";
      case CHAR -> precision > 0 ? "char(" + precision + ")" : "bpchar";
      case BYTES -> "bytea";
      case ENUM, OTHER -> name;
      default -> kind.name().toLowerCase(Locale.ROOT);
    };
  }
}
