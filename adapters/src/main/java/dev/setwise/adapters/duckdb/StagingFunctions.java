package dev.setwise.adapters.duckdb;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.JsonExtractor;
import dev.setwise.core.function.JsonScanner;
import dev.setwise.core.function.JsonbValues;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import org.duckdb.DuckDBColumnType;
import org.duckdb.DuckDBDataChunkReader;
import org.duckdb.DuckDBFunctions;
import org.duckdb.DuckDBLogicalType;
import org.duckdb.DuckDBReadableVector;
import org.duckdb.DuckDBScalarFunction;
import org.duckdb.DuckDBScalarFunctionBuilder;
import org.duckdb.DuckDBWritableVector;
import org.jspecify.annotations.Nullable;

/**
 * Exposes the Java implementations to DuckDB. One UDF, {@code setwise}, covers the whole function
 * registry: it takes the key under which a call is registered, and the arguments as text.
 */
final class StagingFunctions {
  /** Every call for which SQL has been generated, with placeholders for its operands. */
  private static final Map<String, Object> CALLS_BY_KEY = new ConcurrentHashMap<>();

  private StagingFunctions() {}

  /**
   * Registers the UDFs. A builder closes the types passed to it, so each builder gets new
   * instances.
   */
  static void registerFunctions(Connection connection) throws SQLException {
    defineFunction("setwise", createTextType(), createTextType())
        .withVarArgs(createTextType())
        .register(connection);
    defineFunction(
            "setwise_quotient",
            createDecimalType(DataType.QUOTIENT_SCALE),
            createDecimalType(38),
            createDecimalType(38),
            createBigintType())
        .register(connection);
    defineFunction("setwise_part", createBigintType(), createTextType(), createBigintType())
        .register(connection);
    defineFunction("setwise_total", createTextType(), createTextType())
        .withVarArgs(createTextType())
        .register(connection);
    for (String name : List.of("setwise_local_time", "setwise_instant")) {
      defineFunction(name, createBigintType(), createTextType(), createBigintType())
          .register(connection);
    }
    DuckDBLogicalType doubleType = DuckDBLogicalType.of(DuckDBColumnType.DOUBLE);
    defineFunction(
            "setwise_variance",
            doubleType,
            createTextType(),
            createBigintType(),
            createBigintType())
        .withVarArgs(createTextType())
        .register(connection);
  }

  private static DuckDBLogicalType createTextType() throws SQLException {
    return DuckDBLogicalType.of(DuckDBColumnType.VARCHAR);
  }

  private static DuckDBLogicalType createBigintType() throws SQLException {
    return DuckDBLogicalType.of(DuckDBColumnType.BIGINT);
  }

  private static DuckDBLogicalType createDecimalType(int scale) throws SQLException {
    return DuckDBLogicalType.decimal(DataType.MAX_DECIMAL_DIGITS, scale);
  }

  private static DuckDBScalarFunctionBuilder defineFunction(
      String name, DuckDBLogicalType result, DuckDBLogicalType... parameters) throws SQLException {
    return DuckDBFunctions.scalarFunction()
        .withName(name)
        .withParameters(parameters)
        .withReturnType(result)
        .withVectorizedFunction(new ScalarUdf(name));
  }

  private record ScalarUdf(String name) implements DuckDBScalarFunction {
    @Override
    public void apply(DuckDBDataChunkReader input, DuckDBWritableVector output) {
      try {
        switch (name) {
          case "setwise_quotient" -> StagingDecimalFunctions.computeQuotients(input, output);
          case "setwise_part" -> StagingDecimalFunctions.extractDigitGroups(input, output);
          case "setwise_total" -> StagingDecimalFunctions.computeTotals(input, output);
          case "setwise_variance" -> StagingVariance.computeVariances(input, output);
          case "setwise_local_time" -> StagingTimeZones.convertTimes(input, output, false);
          case "setwise_instant" -> StagingTimeZones.convertTimes(input, output, true);
          default -> dispatchCall(input, output);
        }
      } catch (SetwiseException e) {
        // DuckDB propagates only the message text.
        throw new IllegalArgumentException("[" + e.sqlState() + "] " + e.getMessage(), e);
      }
    }
  }

  /** Returns the call or aggregate call that is registered under {@code key}, or null. */
  static @Nullable Object findCall(String key) {
    return CALLS_BY_KEY.get(key);
  }

  static String registerCall(Call call) {
    List<Expr> operands = createPlaceholders(call.args());
    return registerCall(call.name(), operands, call.type(), call.withArgs(operands));
  }

  static String registerCall(AggregateCall call) {
    List<Expr> operands = createPlaceholders(call.args());
    return registerCall(
        call.name() + (call.distinct() ? " distinct" : ""),
        operands,
        call.type(),
        new AggregateCall(call.name(), operands, call.distinct(), List.of(), call.type()));
  }

  /** Returns placeholders that retain each operand's type and whether it is constant. */
  private static List<Expr> createPlaceholders(List<Expr> args) {
    return Exprs.mapAll(
        args,
        arg ->
            arg instanceof Literal || arg instanceof Param
                ? Literal.ofNull(arg.type())
                : new Column("", arg.type()));
  }

  private static String registerCall(
      String name, List<Expr> operands, DataType result, Object call) {
    StringJoiner key = new StringJoiner(", ", name + "(", ") " + describeType(result));
    for (Expr operand : operands) {
      key.add((operand instanceof Literal ? "constant " : "") + describeType(operand.type()));
    }
    CALLS_BY_KEY.putIfAbsent(key.toString(), call);
    return key.toString();
  }

  private static String describeType(DataType type) {
    String name =
        type.site().isEmpty() || type.kind() == TypeKind.ENUM
            ? type.toString()
            : type.site() + "." + type;
    return type.labels().isEmpty() ? name : name + " " + toJson(type.labels(), DataType.TEXT);
  }

  private static void dispatchCall(DuckDBDataChunkReader input, DuckDBWritableVector output) {
    if (input.rowCount() > 0) {
      StringVectorWriter results = new StringVectorWriter(output);
      Object call = Objects.requireNonNull(CALLS_BY_KEY.get(input.vector(0).getString(0)));
      if (call instanceof AggregateCall aggregate) {
        evaluateAggregate(aggregate, input, results);
      } else {
        evaluateScalar((Call) call, input, results);
      }
      results.flushRows();
    }
  }

  private static void evaluateScalar(
      Call call, DuckDBDataChunkReader input, StringVectorWriter results) {
    ExprEvaluator.FunctionImplementation body = ExprEvaluator.getImplementation(call);
    if (body instanceof JsonExtractor extractor) {
      extractJson(extractor, call, input, results);
      return;
    }
    ArgumentReader arguments = new ArgumentReader(call, input, 0, true);
    for (int row = 0; row < input.rowCount(); row++) {
      Object result = body.invokeWith(arguments.readRow(row));
      results.writeRow(
          result instanceof List<?> rows
              ? toJson(rows, call.type())
              : formatValue(result, call.type()));
    }
  }

  private static void extractJson(
      JsonExtractor extractor, Call call, DuckDBDataChunkReader input, StringVectorWriter results) {
    StringVectorReader documents = new StringVectorReader(input.vector(1));
    ArgumentReader path = new ArgumentReader(call, input, 1, false);
    JsonScanner scanner = new JsonScanner();
    IntFunction<byte[]> allocator = scanner::allocateDocument;
    int rowCount = (int) input.rowCount();
    for (int row = 0; row < rowCount; row++) {
      if (documents.readBytes(row, allocator) != null) {
        extractor.extractUtf8(scanner, path.readRow(row), results);
      }
      results.endRow();
    }
  }

  /** Reads the arguments of a scalar call. A constant is read only once. */
  private static final class ArgumentReader {
    private final @Nullable Object[] values;
    private final StringVectorReader[] vectors;
    private final DataType[] types;

    private final boolean[] isParsed;
    private final int[] variableIndexes;

    /**
     * Reads the arguments from {@code firstIndex}. Unless {@code parsesText} is true, only integers
     * are parsed, and other values stay UTF-8.
     */
    ArgumentReader(Call call, DuckDBDataChunkReader input, int firstIndex, boolean parsesText) {
      types = Column.getTypes(call.args()).toArray(DataType[]::new);
      values = new Object[types.length];
      vectors = new StringVectorReader[types.length];
      isParsed = new boolean[types.length];
      int[] indexes = new int[types.length];
      int variableCount = 0;
      for (int i = firstIndex; i < types.length; i++) {
        vectors[i] = new StringVectorReader(input.vector(i + 1L));
        isParsed[i] = parsesText || types[i].kind().isInteger();
        if (call.getArgument(i) instanceof Literal) {
          readValue(i, 0);
        } else {
          indexes[variableCount++] = i;
        }
      }
      variableIndexes = Arrays.copyOf(indexes, variableCount);
    }

    /** Returns the values of {@code row}, in an array that the next call overwrites. */
    @Nullable Object[] readRow(int row) {
      for (int index : variableIndexes) {
        readValue(index, row);
      }
      return values;
    }

    private void readValue(int index, int row) {
      byte[] bytes = vectors[index].readBytes(row, byte[]::new);
      values[index] =
          (bytes != null && isParsed[index])
              ? parseValue(new String(bytes, StandardCharsets.UTF_8), types[index])
              : bytes;
    }
  }

  private static void evaluateAggregate(
      AggregateCall call, DuckDBDataChunkReader input, StringVectorWriter results) {
    for (int row = 0; row < input.rowCount(); row++) {
      List<List<@Nullable Object>> columns = new ArrayList<>();
      for (Expr arg : call.args()) {
        DuckDBReadableVector lists = input.vector(columns.size() + 1L);
        columns.add(lists.isNull(row) ? List.of() : fromJson(lists.getString(row), arg.type()));
      }
      results.writeRow(formatValue(ExprEvaluator.evaluateAggregate(call, columns), call.type()));
    }
  }

  /** Parses a value from DuckDB's VARCHAR representation. */
  private static Object parseValue(String text, DataType type) {
    return switch (type.kind()) {
      case BOOLEAN -> text.equals("true");
      case SMALLINT, INT, BIGINT -> Long.valueOf(text);
      case DECIMAL -> new BigDecimal(text).setScale(type.scale(), RoundingMode.UNNECESSARY);
      case REAL ->
          text.contains("n") ? (Object) (float) parseNonFinite(text) : (Object) Float.valueOf(text);
      case DOUBLE -> text.contains("n") ? parseNonFinite(text) : Double.parseDouble(text);
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL ->
          ScalarValues.parseValue(text.replace("(BC)", "BC"), type, ZoneOffset.UTC);
      default -> DuckDbTypeMapping.fromText(type, text);
    };
  }

  private static double parseNonFinite(String text) {
    return text.endsWith("nan")
        ? Double.NaN
        : text.startsWith("-") ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
  }

  private static @Nullable String formatValue(@Nullable Object value, DataType type) {
    if (value == null) {
      return null;
    }
    return type.kind() == TypeKind.BYTES
        ? DuckDbTypeMapping.toText(type, value)
        : String.valueOf(DuckDbTypeMapping.toBindValue(type, value));
  }

  private static String toJson(List<?> values, DataType type) {
    StringBuilder json = new StringBuilder("[");
    for (Object value : values) {
      String text = formatValue(value, type);
      json.append(json.length() > 1 ? "," : "");
      if (text == null) {
        json.append("null");
      } else {
        JsonbValues.appendString(json, text);
      }
    }
    return json.append(']').toString();
  }

  private static List<@Nullable Object> fromJson(String json, DataType type) {
    List<@Nullable Object> values = new ArrayList<>();
    try (JsonParser parser = JsonFactoryHolder.JSON.createParser(json)) {
      parser.nextToken();
      for (JsonToken token = parser.nextToken(); !token.isStructEnd(); token = parser.nextToken()) {
        values.add(token == JsonToken.VALUE_NULL ? null : parseValue(parser.getText(), type));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return values;
  }

  private static final class JsonFactoryHolder {
    static final JsonFactory JSON =
        JsonFactory.builder()
            .streamReadConstraints(
                StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
            .build();
  }
}
