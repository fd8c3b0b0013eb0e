package dev.setwise.core.function;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The types of row values. A record is held as PostgreSQL's output text, which does not describe
 * its fields, so the type's labels encode each field's name and type.
 */
public final class RecordTypes {
  /** No site has this name, so every engine treats a record as another site's opaque text. */
  private static final String SITE = "(record)";

  private static final String NAME = "record";

  private RecordTypes() {}

  /** Returns the record type with the names and types of {@code fields}. */
  public static DataType of(List<Column> fields) {
    List<String> labels = new ArrayList<>();
    for (Column field : fields) {
      DataType type = field.type();
      Collections.addAll(
          labels,
          field.getName(),
          type.kind().name(),
          Integer.toString(type.precision()),
          Integer.toString(type.scale()),
          type.name(),
          type.site(),
          Integer.toString(type.labels().size()));
      labels.addAll(type.labels());
    }
    return new DataType(TypeKind.OTHER, 0, 0, NAME, SITE, List.copyOf(labels));
  }

  public static List<Column> listFields(DataType recordType) {
    List<Column> fields = new ArrayList<>();
    for (Iterator<String> labels = recordType.labels().iterator(); labels.hasNext(); ) {
      String fieldName = labels.next();
      TypeKind kind = TypeKind.valueOf(labels.next());
      int precision = Integer.parseInt(labels.next());
      int scale = Integer.parseInt(labels.next());
      String name = labels.next();
      String site = labels.next();
      List<String> fieldLabels = new ArrayList<>();
      for (int remaining = Integer.parseInt(labels.next()); remaining > 0; remaining--) {
        fieldLabels.add(labels.next());
      }
      fields.add(
          new Column(fieldName, new DataType(kind, precision, scale, name, site, fieldLabels)));
    }
    return fields;
  }

  /** Returns whether {@code name} is a type of Setwise's own, and so never a table's row type. */
  public static boolean isNativeTypeName(String name) {
    return TypeNames.findType(name, List.of()) != null;
  }

  public static boolean isRecord(DataType type) {
    return hasRecords(type) && type.name().equals(NAME);
  }

  /** Returns whether {@code type} is a record or an array of records. */
  public static boolean hasRecords(DataType type) {
    return type.site().equals(SITE);
  }

  /**
   * Returns the common type of two arrays or two records, from that of their elements or fields.
   * Returns null if there is none.
   *
   * @param findCommonType returns the common type of any two types, or null
   */
  static @Nullable DataType findWiderType(
      DataType left,
      DataType right,
      BiFunction<DataType, DataType, @Nullable DataType> findCommonType) {
    if (ArrayTextCodec.isReadable(left) && ArrayTextCodec.isReadable(right)) {
      DataType element =
          findCommonType.apply(
              ArrayTextCodec.getElementType(left), ArrayTextCodec.getElementType(right));
      return element == null ? null : ArrayTextCodec.getArrayType(element);
    } else if (!isRecord(left) || !isRecord(right)) {
      return Casts.isSameBaseType(left, right) ? left : null;
    }
    List<Column> fields = listFields(left);
    List<Column> rightFields = listFields(right);
    if (fields.size() != rightFields.size()) {
      return null;
    }
    for (int i = 0; i < fields.size(); i++) {
      DataType leftType = fields.get(i).type();
      DataType rightType = rightFields.get(i).type();
      DataType type =
          leftType.kind() == TypeKind.UNKNOWN
              ? rightType
              : rightType.kind() == TypeKind.UNKNOWN
                  ? leftType
                  : findCommonType.apply(leftType, rightType);
      if (type == null) {
        return null;
      }
      fields.set(i, new Column(fields.get(i).getName(), type));
    }
    return of(fields);
  }

  /** Returns whether {@code type}, or an element or field type at any depth, satisfies the test. */
  static boolean anyComponentMatches(DataType type, Predicate<DataType> test) {
    if (ArrayTextCodec.isArray(type)) {
      return anyComponentMatches(ArrayTextCodec.getElementType(type), test);
    }
    return isRecord(type)
        ? listFields(type).stream().anyMatch(field -> anyComponentMatches(field.type(), test))
        : test.test(type);
  }
}
