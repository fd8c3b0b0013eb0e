package dev.setwise.planner.replicate;

import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.dml.PrecisionCheck;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Chooses the types of the columns that schema evolution adds and widens. */
final class TypeWidening {
  /** The decimal that replaces an unconstrained numeric at a site that cannot store one. */
  private static final DataType WIDE_DECIMAL =
      DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, DataType.QUOTIENT_SCALE);

  /** MariaDB's integer types that have a smaller range than the type to which they are mapped. */
  private static final Pattern RESTRICTED_INTEGER =
      Pattern.compile("(tiny|medium)int.*|.* unsigned.*");

  private final DdlDialect ddl;

  TypeWidening(DdlDialect ddl) {
    this.ddl = ddl;
  }

  /**
   * Returns the type of a new column for values of {@code type}. An enum becomes text, so that it
   * accepts later labels.
   */
  DataType getNewColumnType(DataType type) {
    return switch (type.kind()) {
      case ENUM, UNKNOWN -> DataType.TEXT;
      case CHAR -> type.precision() == 0 ? DataType.TEXT : type;
      case OTHER ->
          JsonTypes.isJson(type)
                  || JsonTypes.isJsonb(type)
                  || (ddl.hasUserTypes() && type.site().isEmpty() && !JsonTypes.isNestedText(type))
              ? type
              : DataType.TEXT;
      default -> type;
    };
  }

  /**
   * Returns a type that represents all values of both columns. Returns null if the type of {@code
   * target} does, or if there is no such type: the load then validates each value.
   */
  @Nullable DataType findWiderType(ColumnProfile source, ColumnProfile target) {
    TypeKind sourceKind = source.type().kind();
    TypeKind targetKind = target.type().kind();
    if (lacksLabels(source, target)) {
      return DataType.TEXT;
    } else if (sourceKind.isNumber() && targetKind.isNumber()) {
      return widenNumber(source, target);
    } else if (targetKind.isText()) {
      return widenText(source.type(), target.type());
    }
    boolean isTimestamp = sourceKind == TypeKind.TIMESTAMP || sourceKind == TypeKind.TIMESTAMPTZ;
    if (targetKind == TypeKind.DATE) {
      return isTimestamp ? source.type() : null;
    }
    return sourceKind == targetKind && PrecisionCheck.mayLosePrecision(source, target)
        ? target.type()
        : null;
  }

  private static String getDeclaredType(ColumnProfile column) {
    return column.traits().getOrDefault("declared", "");
  }

  /** Returns whether both columns are enums, and {@code source} has a label of its own. */
  private static boolean lacksLabels(ColumnProfile source, ColumnProfile target) {
    List<String> targetLabels = getLabels(target);
    return !targetLabels.isEmpty() && !targetLabels.containsAll(getLabels(source));
  }

  /** Returns the labels of an enum. MariaDB has them only in the column's declared type. */
  private static List<String> getLabels(ColumnProfile column) {
    String declaredType = getDeclaredType(column);
    return declaredType.startsWith("enum(")
        ? Pattern.compile("'((?:[^']++|'')*+)'")
            .matcher(declaredType)
            .results()
            .map(label -> label.group(1).replace("''", "'"))
            .toList()
        : column.type().labels();
  }

  private static @Nullable DataType widenText(DataType source, DataType target) {
    if (target.precision() == 0 || !(source.kind().isText() || source.kind() == TypeKind.ENUM)) {
      return null;
    }
    int sourceLength =
        source.labels().stream()
            .mapToInt(label -> label.codePointCount(0, label.length()))
            .max()
            .orElse(source.precision());
    int length = Math.max(sourceLength, target.precision());
    DataType type =
        sourceLength == 0
            ? DataType.TEXT
            : source.kind() == TypeKind.CHAR && target.kind() == TypeKind.CHAR
                ? DataType.ofChar(length)
                : DataType.ofVarchar(length);
    return type.equals(target) ? null : type;
  }

  private @Nullable DataType widenNumber(ColumnProfile sourceColumn, ColumnProfile targetColumn) {
    DataType source = sourceColumn.type();
    DataType target = targetColumn.type();
    if (source.kind().isFloat() || target.kind().isFloat()) {
      boolean fitsDouble =
          target.kind() == TypeKind.SMALLINT
              || target.kind() == TypeKind.INT
              || (target.kind() == TypeKind.REAL && source.kind() == TypeKind.DOUBLE);
      return fitsDouble ? DataType.DOUBLE : null;
    } else if (target.kind() == TypeKind.NUMERIC) {
      return PrecisionCheck.mayLosePrecision(sourceColumn, targetColumn)
              && hasUnconstrainedNumeric()
          ? target
          : null;
    } else if (canRepresent(target, source)) {
      String declaredType = getDeclaredType(targetColumn);
      return target.kind().isInteger()
              && source.equals(target)
              && RESTRICTED_INTEGER.matcher(declaredType).matches()
              && !declaredType.equals(getDeclaredType(sourceColumn))
          ? target
          : null;
    } else if (source.kind().isInteger() && target.kind().isInteger()) {
      return source;
    }
    int scale = Math.max(source.scale(), target.scale());
    DataType type =
        source.kind() == TypeKind.NUMERIC
            ? source
            : DataType.ofDecimal(
                Math.max(countIntegerDigits(source), countIntegerDigits(target)) + scale, scale);
    if (type.kind() == TypeKind.NUMERIC && !hasUnconstrainedNumeric()) {
      return canRepresent(WIDE_DECIMAL, target) && !target.equals(WIDE_DECIMAL)
          ? WIDE_DECIMAL
          : null;
    }
    return type;
  }

  private boolean hasUnconstrainedNumeric() {
    return ddl.getConversion() == DdlDialect.Conversion.BY_EXPRESSION;
  }

  /** Returns whether the fixed-point type {@code target} has all values of {@code source}. */
  private static boolean canRepresent(DataType target, DataType source) {
    // An integer type lacks some of the values that have its maximum number of digits.
    int spareDigits = target.kind().isInteger() && !source.kind().isInteger() ? 1 : 0;
    return source.kind() != TypeKind.NUMERIC
        && source.scale() <= target.scale()
        && countIntegerDigits(source) + spareDigits <= countIntegerDigits(target);
  }

  private static int countIntegerDigits(DataType type) {
    return switch (type.kind()) {
      case SMALLINT -> 5;
      case INT -> 10;
      case BIGINT -> 19;
      default -> type.precision() - type.scale();
    };
  }
}
