package dev.setwise.core.function;

import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.List;

/** The JSON types. Their values are text, which for jsonb is PostgreSQL's canonical output. */
public final class JsonTypes {
  public static final DataType JSON = DataType.ofOther("json", "");
  public static final DataType JSONB = DataType.ofOther("jsonb", "");

  private JsonTypes() {}

  public static boolean isJsonb(DataType type) {
    return type.kind() == TypeKind.OTHER && type.name().equals("jsonb");
  }

  /** Returns whether {@code type} is json or jsonb. */
  public static boolean isJson(DataType type) {
    return isJsonb(type) || (type.kind() == TypeKind.OTHER && type.name().equals("json"));
  }

  /**
   * Returns the type that a function such as {@code json_each} or {@code to_jsonb} is named for.
   */
  public static DataType getTypeOfFunction(String name) {
    return name.contains("jsonb") ? JSONB : JSON;
  }

  /**
   * Returns the type of a file column whose values are all objects or arrays. It is text, except
   * that JSON and array operations convert it implicitly.
   *
   * @param structure "jsonb", or the name of an array type
   */
  public static DataType ofNestedText(String structure) {
    return new DataType(TypeKind.TEXT, 0, 0, "", "", List.of(structure));
  }

  public static boolean isNestedText(DataType type) {
    return type.kind() == TypeKind.TEXT && !type.labels().isEmpty();
  }
}
