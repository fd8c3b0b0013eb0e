package dev.setwise.planner.diff;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.time.ZoneId;
import java.util.List;
import java.util.function.Predicate;

/** A column that both sides have, with each side's value cast without loss to one type. */
record ComparedColumn(String name, Expr leftValue, Expr rightValue) {
  /**
   * Pairs two columns.
   *
   * @param storesJson whether either is declared as JSON, which its type may not show
   */
  static ComparedColumn of(
      String name, Column left, Column right, boolean storesJson, ZoneId zone) {
    DataType type = storesJson ? JsonTypes.JSONB : findComparisonType(name, left, right);
    return new ComparedColumn(name, castValue(left, type, zone), castValue(right, type, zone));
  }

  DataType getType() {
    return leftValue.type();
  }

  private static DataType findComparisonType(String name, Column left, Column right) {
    List<DataType> types = List.of(left.type(), right.type());
    Predicate<Predicate<TypeKind>> hasKind =
        test -> types.stream().map(DataType::kind).anyMatch(test);
    if (types.stream().anyMatch(type -> JsonTypes.isJson(type) || JsonTypes.isJsonb(type))) {
      return JsonTypes.JSONB;
    } else if (hasKind.test(
        kind -> kind.isText() || kind == TypeKind.ENUM || kind == TypeKind.OTHER)) {
      return DataType.TEXT;
    } else if (hasKind.test(TypeKind.BOOLEAN::equals) && hasKind.test(TypeKind::isInteger)) {
      return DataType.BIGINT;
    } else if (hasKind.test(TypeKind::isFloat)
        && hasKind.test(kind ->
            kind == TypeKind.BIGINT || kind == TypeKind.DECIMAL || kind == TypeKind.NUMERIC)) {
      // A float would round the other value.
      return DataType.NUMERIC;
    } else if (hasKind.test(TypeKind::isFloat)
        && left.type().kind() != right.type().kind()
        && types.stream().allMatch(type -> type.kind().isNumber())) {
      return DataType.DOUBLE;
    }
    return Coercions.findCommonType(List.of(left, right), "column \"" + name + "\":");
  }

  private static Expr castValue(Column column, DataType type, ZoneId zone) {
    TypeKind kind = column.type().kind();
    // A direct cast to numeric keeps only 15 digits of a float.
    boolean needsText =
        (kind.isFloat() && type.kind() == TypeKind.NUMERIC)
            || (JsonTypes.isJsonb(type) && !column.type().equals(type));
    Expr value =
        needsText
            ? Coercions.castExplicitly(column, DataType.TEXT, zone)
            : kind == TypeKind.BOOLEAN && type.kind().isInteger()
                ? Coercions.castExplicitly(column, DataType.INT, zone)
                : column;
    return Coercions.castExplicitly(value, type, zone);
  }
}
