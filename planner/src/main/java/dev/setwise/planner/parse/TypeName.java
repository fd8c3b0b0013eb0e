package dev.setwise.planner.parse;

import dev.setwise.core.error.SqlState;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.calcite.sql.SqlDataTypeSpec;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlUserDefinedTypeNameSpec;
import org.apache.calcite.sql.parser.SqlParserPos;

/** The type specification of a cast, normalized to its name in PostgreSQL's catalog. */
public final class TypeName extends SqlDataTypeSpec {
  /** The name of PostgreSQL's one-byte type, whose quotes distinguish it from char(1). */
  public static final String ONE_BYTE_CHAR = "\"char\"";

  private final String name;
  private final List<Integer> modifiers;
  private final int dimensions;

  private TypeName(String name, List<Integer> modifiers, int dimensions, SqlParserPos pos) {
    super(new SqlUserDefinedTypeNameSpec(formatTypeName(name, modifiers, dimensions), pos), pos);
    this.name = name;
    this.modifiers = List.copyOf(modifiers);
    this.dimensions = dimensions;
  }

  static TypeName of(String sourceName, List<Integer> modifiers, SqlParserPos pos) {
    if (sourceName.equals("float") && modifiers.size() == 1) {
      int bits = modifiers.get(0);
      if (bits < 1 || bits > 53) {
        throw new SyntaxError(
            SqlState.INVALID_PARAMETER_VALUE, pos, "the precision of float must be from 1 to 53");
      }
      return new TypeName(bits <= 24 ? "float4" : "float8", List.of(), 0, pos);
    }
    String name =
        switch (sourceName) {
          case "boolean" -> "bool";
          case "smallint" -> "int2";
          case "int", "integer" -> "int4";
          case "bigint" -> "int8";
          case "real" -> "float4";
          case "float" -> "float8";
          case "decimal", "dec", "number" -> "numeric";
          case "varchar2", "nvarchar2" -> "varchar";
          case "clob", "nclob" -> "text";
          case "blob" -> "bytea";
          case "binary_float" -> "float4";
          case "binary_double" -> "float8";
          case "char", "character" -> "bpchar";
          case "information_schema.cardinal_number" -> "int4";
          case "information_schema.character_data",
              "information_schema.sql_identifier",
              "information_schema.yes_or_no" ->
              "text";
          case "pg_catalog.bit" -> "bit";
          case "pg_catalog.char" -> ONE_BYTE_CHAR;
          default -> sourceName;
        };
    boolean hasDefaultLength =
        modifiers.isEmpty()
            && (name.equals("bpchar") ? !sourceName.equals(name) : sourceName.equals("bit"));
    return new TypeName(name, hasDefaultLength ? List.of(1) : modifiers, 0, pos);
  }

  /** Returns the type with exactly this {@code name} in a site's catalog. */
  public static TypeName ofCatalogName(String name, SqlParserPos pos) {
    return new TypeName(name, List.of(), 0, pos);
  }

  TypeName withDimensions(int dimensionCount, SqlParserPos pos) {
    return new TypeName(name, modifiers, dimensionCount, pos);
  }

  /**
   * Returns a name such as {@code int4}, {@code bpchar} or {@code timestamptz}. An unknown name is
   * unchanged.
   */
  public String getCanonicalName() {
    return name;
  }

  /** Returns the type modifiers: a length, or a precision and a scale. */
  public List<Integer> getModifiers() {
    return modifiers;
  }

  /** Returns the number of array dimensions; 0 if this is not an array. */
  public int getDimensions() {
    return dimensions;
  }

  @Override
  public SqlNode clone(SqlParserPos pos) {
    return withDimensions(dimensions, pos);
  }

  private static String formatTypeName(String name, List<Integer> modifiers, int dimensions) {
    String modifierList = modifiers.stream().map(String::valueOf).collect(Collectors.joining(","));
    return name
        + (modifierList.isEmpty() ? "" : "(" + modifierList + ")")
        + "[]".repeat(dimensions);
  }
}
