package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Lowers the JSON builders and aggregates to primitive calls. */
public final class JsonForms {
  /** PostgreSQL accepts at most 100 arguments in a call. */
  private static final int MAX_ARGUMENTS = 100;

  private final ZoneId zone;

  public JsonForms(ZoneId zone) {
    this.zone = zone;
  }

  /** Builds the call, or returns null if it is not one of these forms. */
  @Nullable Expr buildForm(String name, List<Expr> args) {
    DataType type = JsonTypes.getTypeOfFunction(name);
    int count = args.size();
    return switch (name) {
      case "to_json", "to_jsonb" -> count == 1 ? buildEncoding(args.getFirst(), type) : null;
      case "row_to_json", "array_to_json" ->
          count == 1 || count == 2 ? buildPrettyEncoding(name, args) : null;
      case "json_build_array", "jsonb_build_array", "json_build_object", "jsonb_build_object" ->
          buildContainer(name, args);
      case "json_extract_path",
          "jsonb_extract_path",
          "json_extract_path_text",
          "jsonb_extract_path_text" ->
          count < 2 ? null : buildPathExtraction(name, args);
      case "format_json" ->
          count != 1
              ? null
              : JsonTypes.isJsonb(args.getFirst().type())
                  ? args.getFirst()
                  : castDocument(args.getFirst(), type);
      case "jsonb_set_lax" -> count >= 3 && count <= 5 ? buildLaxSet(args) : null;
      // These are not overloads, because they would also match two untyped operands.
      case "-" ->
          count == 2 && JsonTypes.isJsonb(args.getFirst().type())
              ? FunctionResolver.resolveCall("jsonb_delete", args, zone)
              : null;
      case "subscript" ->
          count > 1 && JsonTypes.isJsonb(args.getFirst().type())
              ? buildCall("#>", args.getFirst(), buildTextArray(args.subList(1, count)))
              : null;
      default -> null;
    };
  }

  private Expr buildCall(String name, Expr... args) {
    return FunctionResolver.resolveCall(name, List.of(args), zone);
  }

  private Expr castToText(Expr value) {
    return Coercions.castExplicitly(value, DataType.TEXT, zone);
  }

  private Expr buildTextArray(List<Expr> values) {
    return FunctionResolver.resolveCall("array", Exprs.mapAll(values, this::castToText), zone);
  }

  /** Returns the zone argument for encoding {@code value}; UTC if the zone has no effect. */
  private Literal getZoneArgument(Expr value) {
    return TimeZones.toLiteral(
        RecordTypes.anyComponentMatches(value.type(), type -> type.kind() == TypeKind.TIMESTAMPTZ)
            ? zone
            : ZoneOffset.UTC);
  }

  /** Builds {@code to_json} or {@code to_jsonb}, as {@code type} selects. */
  public Expr buildEncoding(Expr value, DataType type) {
    if (JsonTypes.isJson(value.type()) || JsonTypes.isNestedText(value.type())) {
      return Coercions.castExplicitly(value, type, zone);
    } else if (RecordForms.isConstructor(value)) {
      return JsonTypes.isJsonb(type) ? buildJsonbRow(value) : buildJsonRow(value, ",");
    }
    return buildCall("encode_" + type, toOutputValue(value), getZoneArgument(value));
  }

  /** Returns {@code value} as text if it is untyped, or a char whose padding is significant. */
  private Expr toOutputValue(Expr value) {
    TypeKind kind = value.type().kind();
    return kind == TypeKind.CHAR || kind == TypeKind.UNKNOWN ? buildCall("shown", value) : value;
  }

  private Expr buildEncodedText(Expr value, DataType type) {
    return buildCall(Call.COALESCE, castToText(buildEncoding(value, type)), Literal.of("null"));
  }

  private Expr buildJsonbRow(Expr row) {
    List<Column> fields = RecordTypes.listFields(row.type());
    return RecordForms.mapFields(
        row,
        values -> {
          List<Expr> args = new ArrayList<>();
          for (int i = 0; i < values.size(); i++) {
            Collections.addAll(args, Literal.of(fields.get(i).getName()), values.get(i));
          }
          return buildInChunks(args, chunk -> buildContainer("jsonb_build_object", chunk));
        });
  }

  private Expr buildJsonRow(Expr row, String separator) {
    List<Column> fields = RecordTypes.listFields(row.type());
    return RecordForms.mapFields(
        row,
        values -> {
          List<Expr> parts = new ArrayList<>();
          for (int i = 0; i < values.size(); i++) {
            String key = JsonbValues.quoteString(fields.get(i).getName());
            parts.add(Literal.of((i == 0 ? "{" : separator) + key + ":"));
            parts.add(buildEncodedText(values.get(i), JsonTypes.JSON));
          }
          parts.add(Literal.of(values.isEmpty() ? "{}" : "}"));
          return buildCall(
              "as_json",
              buildInChunks(parts, chunk -> FunctionResolver.resolveCall("concat", chunk, zone)));
        });
  }

  /** Concatenates the results of {@code builder} for as many calls as the argument limit needs. */
  private Expr buildInChunks(List<Expr> args, Function<List<Expr>, Expr> builder) {
    return args.size() <= MAX_ARGUMENTS
        ? builder.apply(args)
        : buildCall(
            "||",
            builder.apply(args.subList(0, MAX_ARGUMENTS)),
            buildInChunks(args.subList(MAX_ARGUMENTS, args.size()), builder));
  }

  private @Nullable Expr buildPrettyEncoding(String name, List<Expr> args) {
    Expr value = args.getFirst();
    boolean isRow = name.equals("row_to_json");
    if (isRow ? !RecordTypes.isRecord(value.type()) : !ArrayTextCodec.isArray(value.type())) {
      throw FunctionResolver.createUndefinedError(name, args);
    }
    Expr compact = buildEncoding(value, JsonTypes.JSON);
    if (args.size() == 1) {
      return compact;
    }
    Expr isPretty = Coercions.castImplicitly(args.get(1), DataType.BOOLEAN, zone);
    Expr pretty = isRow ? buildJsonRow(value, ",\n ") : buildArrayEncoding(value, ",\n ");
    return Call.of(
        Call.CASE,
        JsonTypes.JSON,
        isPretty,
        pretty,
        Exprs.buildCaseWhen(Exprs.buildNot(isPretty), compact));
  }

  private Expr buildArrayEncoding(Expr array, String separator) {
    return buildCall("encode_json_array", array, getZoneArgument(array), Literal.of(separator));
  }

  private Expr buildContainer(String name, List<Expr> args) {
    DataType type = JsonTypes.getTypeOfFunction(name);
    boolean isObject = name.endsWith("_object");
    Expr variadicArray = args.size() == 1 ? ArrayForms.findVariadicArray(args) : null;
    if (args.isEmpty()) {
      return new Literal(type, isObject ? "{}" : "[]");
    } else if (variadicArray != null) {
      Expr json =
          buildCall(
              "json_build_variadic",
              variadicArray,
              getZoneArgument(variadicArray),
              new Literal(DataType.BOOLEAN, isObject));
      return Coercions.castExplicitly(json, type, zone);
    } else if (isObject && args.size() % 2 != 0) {
      throw JsonEncoder.createOddCountError(args.size());
    }
    List<Expr> values = new ArrayList<>();
    for (Expr arg : ArrayForms.expandVariadic(name, args)) {
      TypeKind kind = arg.type().kind();
      boolean needsEncoding =
          kind == TypeKind.OTHER
              || kind == TypeKind.TIMESTAMPTZ
              || JsonTypes.isNestedText(arg.type());
      Expr value = needsEncoding ? buildEncoding(arg, type) : toOutputValue(arg);
      boolean isKey = isObject && values.size() % 2 == 0;
      values.add(isKey && needsEncoding ? buildKeyText(arg) : value);
    }
    return ExprEvaluator.foldConstants(new Call(name, values, type));
  }

  private Expr buildKeyText(Expr key) {
    DataType type = key.type();
    if (JsonTypes.isJson(type) || ArrayTextCodec.isArray(type) || RecordTypes.isRecord(type)) {
      throw FunctionErrors.createInvalidArgumentError(
          "a JSON object key must be a scalar, not type " + type);
    }
    return buildCall("#>>", buildEncoding(key, JsonTypes.JSON), buildTextArray(List.of()));
  }

  private Expr buildPathExtraction(String name, List<Expr> args) {
    Expr variadicArray = args.size() == 2 ? ArrayForms.findVariadicArray(args) : null;
    return buildCall(
        name.endsWith("_text") ? "#>>" : "#>",
        castDocument(args.getFirst(), JsonTypes.getTypeOfFunction(name)),
        variadicArray != null ? variadicArray : buildTextArray(args.subList(1, args.size())));
  }

  /** Coerces an argument that must have the JSON {@code type}. Text is parsed. */
  public Expr castDocument(Expr document, DataType type) {
    return document.type().kind().isText()
        ? Coercions.castExplicitly(document, type, zone)
        : Coercions.castImplicitly(document, type, zone);
  }

  /** Builds {@code jsonb_set_lax}, whose last argument selects the result for a NULL new value. */
  private Expr buildLaxSet(List<Expr> args) {
    Expr target = castDocument(args.get(0), JsonTypes.JSONB);
    Expr path = args.get(1);
    Expr newValue = castDocument(args.get(2), JsonTypes.JSONB);
    Expr canCreate = args.size() > 3 ? args.get(3) : Literal.TRUE;
    Expr treatment = args.size() > 4 ? args.get(4) : Literal.of("use_json_null");
    if (!(treatment instanceof Literal constant) || "raise_exception".equals(constant.value())) {
      throw FunctionErrors.createUnsupportedError(
              "a null_value_treatment that is raise_exception or not a constant")
          .withHint("Use jsonb_set with CASE.");
    }
    Expr resultForNull =
        switch (String.valueOf(constant.value())) {
          case "use_json_null" ->
              buildCall("jsonb_set", target, path, new Literal(JsonTypes.JSONB, "null"), canCreate);
          case "delete_key" -> buildCall("jsonb_delete_path", target, path);
          case "return_target" -> target;
          default ->
              throw FunctionErrors.createInvalidArgumentError(
                  "null_value_treatment must be delete_key, return_target or use_json_null, not "
                      + constant);
        };
    return Call.of(
        Call.CASE,
        JsonTypes.JSONB,
        Exprs.buildIsNull(newValue),
        resultForNull,
        buildCall("jsonb_set", target, path, newValue, canCreate));
  }

  /**
   * Builds a JSON aggregate from {@code string_agg} over each row's JSON text, which staging runs
   * natively.
   *
   * @param aggregate builds the aggregate with the given name and arguments
   */
  Expr buildAggregate(
      String name,
      List<Expr> args,
      boolean isDistinct,
      BiFunction<String, List<Expr>, Expr> aggregate) {
    DataType type = JsonTypes.getTypeOfFunction(name);
    Expr value = args.getFirst();
    if (args.size() == 2) {
      Expr members =
          aggregate.apply("string_agg", List.of(buildMemberText(args), Literal.of(", ")));
      return Coercions.castExplicitly(
          buildEnclosed("{ ", members, " }", JsonTypes.JSON), type, zone);
    }
    boolean isStructured =
        ArrayTextCodec.isArray(value.type()) || RecordTypes.isRecord(value.type());
    String separator = isStructured && !JsonTypes.isJsonb(type) ? ", \n " : ", ";
    if (isDistinct) {
      // The elements are sorted by their SQL type.
      if (ArrayTextCodec.isArray(value.type())) {
        throw FunctionErrors.createUnsupportedError(name + " with DISTINCT over arrays")
            .withHint("Apply DISTINCT in a subquery.");
      }
      Expr array = aggregate.apply("array_agg", args);
      return JsonTypes.isJsonb(type)
          ? buildEncoding(array, type)
          : buildArrayEncoding(array, separator);
    }
    Expr isPresent = RecordForms.buildPresenceTest(value);
    Expr rowSeparator =
        separator.equals(", ") || isPresent.equals(Literal.TRUE)
            ? Literal.of(separator)
            : Call.of(Call.CASE, DataType.TEXT, isPresent, Literal.of(separator), Literal.of(", "));
    Expr elements =
        aggregate.apply("string_agg", List.of(buildEncodedText(value, type), rowSeparator));
    return buildEnclosed("[", elements, "]", type);
  }

  /** Builds the text of one object member, from its key and value. */
  private Expr buildMemberText(List<Expr> pair) {
    Expr object = castToText(buildContainer("json_build_object", pair));
    return buildCall("left", buildCall("substr", object, Literal.of(2)), Literal.of(-1));
  }

  /**
   * Builds JSON_OBJECT of alternating keys and values, or JSON_ARRAY, with the JSON {@code type}.
   */
  public Expr buildConstructor(
      List<Expr> args, boolean isObject, boolean omitsNulls, DataType type) {
    if (!omitsNulls || args.isEmpty()) {
      return buildContainer(type + (isObject ? "_build_object" : "_build_array"), args);
    }
    List<Expr> items = new ArrayList<>(List.of(Literal.of(", ")));
    for (int i = 0; i < args.size(); i += isObject ? 2 : 1) {
      items.add(
          isObject
              ? Exprs.buildCaseWhen(
                  Exprs.buildIsNotNull(toOutputValue(args.get(i + 1))),
                  buildMemberText(args.subList(i, i + 2)))
              : castToText(buildEncoding(args.get(i), JsonTypes.JSON)));
    }
    Expr content = FunctionResolver.resolveCall("concat_ws", items, zone);
    return Coercions.castExplicitly(
        buildEnclosed(isObject ? "{" : "[", content, isObject ? "}" : "]", JsonTypes.JSON),
        type,
        zone);
  }

  private Expr buildEnclosed(String opening, Expr content, String closing, DataType type) {
    return buildCall(
        "as_" + type,
        buildCall("||", buildCall("||", Literal.of(opening), content), Literal.of(closing)));
  }

  /**
   * Builds the member {@code key} of {@code object} for a column of {@code columnType}, as {@code
   * json_to_record} does. The caller assigns the result, text or JSON, to the column's type.
   */
  public Expr buildRecordField(Expr object, String key, DataType columnType) {
    Expr text = buildCall("json_record_field", object, Literal.of(key));
    if (!JsonTypes.isJson(columnType) && !ArrayTextCodec.isArray(columnType)) {
      return text;
    }
    Expr json =
        Exprs.buildCaseWhen(Exprs.buildIsNotNull(text), buildCall("->", object, Literal.of(key)));
    return JsonTypes.isJson(columnType)
        ? Coercions.castExplicitly(json, columnType, zone)
        : buildArrayConversion(json, columnType);
  }

  /** Builds the conversion of a JSON array to the SQL array type {@code arrayType}. */
  public Expr buildArrayConversion(Expr json, DataType arrayType) {
    return Call.of("json_to_array", arrayType, json, TimeZones.toLiteral(zone));
  }
}
