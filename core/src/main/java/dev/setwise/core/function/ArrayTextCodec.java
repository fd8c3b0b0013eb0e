package dev.setwise.core.function;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Maps array types to element types, and converts between an array's text and typed elements. */
public final class ArrayTextCodec {
  private static final Cache<DataType, DataType> ELEMENT_TYPE_CACHE = Caches.createBounded(500);

  private ArrayTextCodec() {}

  static boolean isArray(DataType type) {
    return type.kind() == TypeKind.OTHER && type.name().endsWith("[]");
  }

  /** Returns the type of the elements of {@code type}, or null unless it is a readable array. */
  public static @Nullable DataType findElementType(DataType type) {
    return isReadable(type) ? getElementType(type) : null;
  }

  public static DataType getArrayType(DataType elementType) {
    TypeKind kind = elementType.kind();
    if (kind == TypeKind.OTHER || kind == TypeKind.ENUM) {
      List<String> fields = kind == TypeKind.OTHER ? elementType.labels() : List.of();
      return isArray(elementType)
          ? elementType
          : new DataType(
              TypeKind.OTHER, 0, 0, elementType.name() + "[]", elementType.site(), fields);
    }
    return DataType.ofOther(Coercions.removeModifiers(elementType) + "[]", "")
        .withLabels(elementType.labels());
  }

  static DataType getElementType(DataType array) {
    return ELEMENT_TYPE_CACHE.get(array, ArrayTextCodec::resolveElementType);
  }

  private static DataType resolveElementType(DataType array) {
    String name = array.name().substring(0, array.name().length() - 2);
    DataType knownType = TypeNames.findType(name.replaceAll("\\(.*\\)", ""), List.of());
    return knownType == null || knownType.kind() == TypeKind.OTHER
        ? new DataType(TypeKind.OTHER, 0, 0, name, array.site(), array.labels())
        : Coercions.removeModifiers(knownType).withLabels(array.labels());
  }

  /** Returns whether Java can parse and format the elements of {@code type}. */
  static boolean isReadable(DataType type) {
    if (!isArray(type)) {
      return false;
    }
    DataType elementType = getElementType(type);
    return elementType.kind() != TypeKind.OTHER
        || JsonTypes.isJson(elementType)
        || RecordTypes.isRecord(elementType);
  }

  static Literal createLiteral(Collection<?> values) {
    List<Literal> items = values.stream().map(ScalarValues::toLiteral).toList();
    DataType elementType =
        Coercions.removeModifiers(Coercions.findCommonType(List.copyOf(items), "ARRAY"));
    List<@Nullable Object> castValues = new ArrayList<>();
    boolean typed = false;
    for (Literal item : items) {
      Object value = item.value();
      typed |= item.type().kind() != TypeKind.UNKNOWN;
      castValues.add(
          value == null
              ? null
              : ScalarValues.castValue(value, item.type(), elementType, ZoneOffset.UTC));
    }
    return new Literal(
        typed ? getArrayType(elementType) : DataType.UNKNOWN, formatArray(castValues, elementType));
  }

  /**
   * Returns PostgreSQL's output text for an array's input {@code text}. Text of other types is
   * returned unchanged.
   */
  static String normalizeText(String text, DataType type, ZoneId zone) {
    if (!isReadable(type)) {
      return text;
    }
    DataType elementType = getStorageType(type);
    return ArrayValue.parse(text)
        .mapElements(item -> ScalarValues.normalizeText(item, elementType, zone, ZoneOffset.UTC))
        .toString();
  }

  /** The element type, but text for {@code char}, so that copying an element keeps its padding. */
  static DataType getStorageType(DataType array) {
    DataType elementType = getElementType(array);
    return elementType.kind() == TypeKind.CHAR ? DataType.TEXT : elementType;
  }

  static String castArray(String text, DataType sourceType, DataType targetType) {
    DataType source =
        getElementType(targetType).kind() == TypeKind.CHAR
            ? getStorageType(sourceType)
            : getElementType(sourceType);
    DataType target = getStorageType(targetType);
    return ArrayValue.parse(text)
        .mapElements(element -> {
          Object value = ScalarValues.readOutputText(element, source);
          return ScalarValues.formatValue(
              ScalarValues.castValue(value, source, target, ZoneOffset.UTC),
              target,
              ZoneOffset.UTC);
        })
        .toString();
  }

  /** Returns the elements of all dimensions, in row-major order. */
  public static List<@Nullable Object> parseArray(String text, DataType elementType) {
    List<@Nullable Object> items = new ArrayList<>();
    for (String element : ArrayValue.parse(text).elements()) {
      items.add(element == null ? null : ScalarValues.readOutputText(element, elementType));
    }
    return items;
  }

  public static String formatArray(List<? extends @Nullable Object> items, DataType elementType) {
    List<@Nullable String> elements = new ArrayList<>(items.size());
    for (Object item : items) {
      elements.add(
          item == null ? null : ScalarValues.formatValue(item, elementType, ZoneOffset.UTC));
    }
    return ArrayValue.of(elements).toString();
  }
}
