package dev.setwise.core.catalog;

import dev.setwise.core.function.ArrayTextCodec;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The PostgreSQL types by which clients know Setwise's types. Any other type, such as an enum, is
 * presented as text.
 */
public enum PgType {
  BOOL(16, 1000, 1, 'B', "boolean"),
  BYTEA(17, 1001, -1, 'U', "bytea"),
  INT8(20, 1016, 8, 'N', "bigint"),
  INT2(21, 1005, 2, 'N', "smallint"),
  INT4(23, 1007, 4, 'N', "integer"),
  TEXT(25, 1009, -1, 'S', "text"),
  JSON(114, 199, -1, 'U', "json"),
  XML(142, 143, -1, 'U', "xml"),
  FLOAT4(700, 1021, 4, 'N', "real"),
  FLOAT8(701, 1022, 8, 'N', "double precision"),
  BPCHAR(1042, 1014, -1, 'S', "character"),
  VARCHAR(1043, 1015, -1, 'S', "character varying"),
  DATE(1082, 1182, 4, 'D', "date"),
  TIME(1083, 1183, 8, 'D', "time without time zone"),
  TIMESTAMP(1114, 1115, 8, 'D', "timestamp without time zone"),
  TIMESTAMPTZ(1184, 1185, 8, 'D', "timestamp with time zone"),
  INTERVAL(1186, 1187, 16, 'T', "interval"),
  NUMERIC(1700, 1231, -1, 'N', "numeric"),
  UUID(2950, 2951, 16, 'U', "uuid"),
  JSONB(3802, 3807, -1, 'U', "jsonb"),
  OID(26, 1028, 4, 'N', "oid"),
  INT2VECTOR(22, 1006, -1, 'A', "int2vector"),
  /** Accepted for a parameter, and never a result's type. */
  NAME(19, 1003, 64, 'S', "name");

  /** An OID, which computes as a bigint. */
  public static final DataType OID_TYPE = DataType.BIGINT.withLabels(List.of("oid"));

  /** An index's column list, which computes as an array with the lower bound 0. */
  static final DataType INT2VECTOR_TYPE =
      ArrayTextCodec.getArrayType(DataType.SMALLINT).withLabels(List.of("int2vector"));

  /** The size of the header that length and precision type modifiers include. */
  private static final int MODIFIER_HEADER_BYTES = 4;

  final int oid;
  final int arrayOid;
  final int length;
  final char category;
  final String sqlName;

  PgType(int oid, int arrayOid, int length, char category, String sqlName) {
    this.oid = oid;
    this.arrayOid = arrayOid;
    this.length = length;
    this.category = category;
    this.sqlName = sqlName;
  }

  /** Returns the type of a scalar. An array is not distinguished from text. */
  public static PgType of(DataType type) {
    return switch (type.kind()) {
      case BOOLEAN -> BOOL;
      case SMALLINT -> INT2;
      case INT -> INT4;
      case BIGINT -> type.equals(OID_TYPE) ? OID : INT8;
      case DECIMAL, NUMERIC -> NUMERIC;
      case REAL -> FLOAT4;
      case DOUBLE -> FLOAT8;
      case TEXT -> type.isVarchar() ? VARCHAR : TEXT;
      case CHAR -> BPCHAR;
      case DATE -> DATE;
      case TIME -> TIME;
      case TIMESTAMP -> TIMESTAMP;
      case TIMESTAMPTZ -> TIMESTAMPTZ;
      case INTERVAL -> INTERVAL;
      case UUID -> UUID;
      case BYTES -> BYTEA;
      case OTHER ->
          type.equals(INT2VECTOR_TYPE)
              ? INT2VECTOR
              : Stream.of(JSON, JSONB, XML)
                  .filter(candidate -> candidate.sqlName.equals(type.name()))
                  .findFirst()
                  .orElse(TEXT);
      case ENUM, UNKNOWN -> TEXT;
    };
  }

  public int getOid() {
    return oid;
  }

  public static int getOid(DataType type) {
    DataType elementType = ArrayTextCodec.findElementType(type);
    return elementType == null || type.equals(INT2VECTOR_TYPE)
        ? of(type).oid
        : of(elementType).arrayOid;
  }

  /** Returns the size of a value in bytes, or -1 if it varies. */
  public static int getLength(DataType type) {
    return of(type).length;
  }

  /** Returns PostgreSQL's encoding of the length, or precision and scale; -1 if there is none. */
  public static int getModifier(DataType type) {
    return type.precision() == 0
        ? -1
        : MODIFIER_HEADER_BYTES
            + (type.kind() == TypeKind.DECIMAL
                ? (type.precision() << 16) | type.scale()
                : type.precision());
  }

  /** Returns the data type with {@code oid}, or null if there is none. */
  public static @Nullable DataType findDataType(int oid) {
    return DataTypesHolder.TYPES_BY_OID.get(oid);
  }

  private static final class DataTypesHolder {
    static final Map<Integer, DataType> TYPES_BY_OID = new HashMap<>();

    static {
      for (PgType type : EnumSet.complementOf(EnumSet.of(INT2VECTOR))) {
        DataType scalarType =
            type == OID ? OID_TYPE : Coercions.resolveTypeName(type.getName(), List.of());
        TYPES_BY_OID.put(type.oid, scalarType);
        TYPES_BY_OID.put(type.arrayOid, ArrayTextCodec.getArrayType(scalarType));
      }
    }
  }

  /** Returns the prefix of the names of the type's input, output, receive and send functions. */
  String getFunctionPrefix() {
    return switch (this) {
      case JSON, JSONB, XML, DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL, NUMERIC, UUID ->
          getName() + "_";
      default -> getName();
    };
  }

  String getName() {
    return name().toLowerCase(Locale.ROOT);
  }
}
