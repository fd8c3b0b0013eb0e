package dev.setwise.core.function;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Implements JSON_VALUE, JSON_QUERY, JSON_EXISTS and the rows of JSON_TABLE.
 *
 * <p>The arguments of {@code sql_json} are the document, the path, an object of its variables, the
 * options as space-separated words, the time zone, and the results ON EMPTY and ON ERROR.
 */
public final class SqlJsonQuery {
  private static final Cache<String, JsonPathParser.Path> PATH_CACHE = Caches.createBounded(500);

  private SqlJsonQuery() {}

  /**
   * Builds a call that returns {@code type}.
   *
   * @param query the document, path and variables
   * @param options VALUE, QUERY or EXISTS, and any of WRAPPER, CONDITIONAL, OMIT_QUOTES,
   *     ERROR_ON_EMPTY and ERROR_ON_ERROR
   */
  public static Expr buildCall(
      List<Expr> query,
      List<String> options,
      Expr onEmpty,
      Expr onError,
      DataType type,
      ZoneId zone) {
    List<Expr> args = new ArrayList<>(query);
    Collections.addAll(
        args, Literal.of(String.join(" ", options)), TimeZones.toLiteral(zone), onEmpty, onError);
    return new Call("sql_json", args, type);
  }

  /** Returns {@code path}, or throws if it is an invalid constant. */
  public static Expr validatePath(Expr path) {
    if (path instanceof Literal constant && constant.value() instanceof String text) {
      parsePath(text);
    }
    return path;
  }

  private static JsonPathParser.Path parsePath(String text) {
    return PATH_CACHE.get(text, _ -> new JsonPathParser(text).parsePath());
  }

  private static List<Object> findItems(CallArguments args) {
    return JsonPathEvaluator.evaluatePath(
        parsePath(args.getText(1)),
        JsonScanner.parseTree(args.getText(0)),
        JsonScanner.parseTree(args.getText(2)));
  }

  /** Returns the items of a path. After an error there are none, unless argument 3 is true. */
  static List<@Nullable Object> listItems(CallArguments args) {
    try {
      return new ArrayList<>(findItems(args).stream().map(JsonbValues::formatTree).toList());
    } catch (SetwiseException error) {
      if (args.getNonNull(3).equals(true) || !JsonPathEvaluator.isDataError(error)) {
        throw error;
      }
      return new ArrayList<>();
    }
  }

  static @Nullable Object evaluateCall(CallArguments args) {
    if (args.getNullable(0) == null || args.getNullable(1) == null) {
      return null;
    }
    String options = args.getText(3);
    try {
      List<Object> items = findItems(args);
      if (options.startsWith("EXISTS")) {
        return Casts.castValue(
            !items.isEmpty(), DataType.BOOLEAN, args.getResultType(), ZoneOffset.UTC);
      } else if (!items.isEmpty()) {
        return convertItems(items, options, args.getResultType(), args.getZone(4));
      }
    } catch (SetwiseException error) {
      if (options.contains("ERROR_ON_ERROR") || !JsonPathEvaluator.isDataError(error)) {
        throw error;
      }
      return args.getNullable(6);
    }
    if (options.contains("ERROR_ON_EMPTY")) {
      throw new SetwiseException(
          SqlState.NO_SQL_JSON_ITEM,
          "the JSON path " + FunctionErrors.quoteValue(args.getText(1)) + " matches no item");
    }
    return args.getNullable(5);
  }

  private static @Nullable Object convertItems(
      List<Object> items, String options, DataType type, ZoneId zone) {
    boolean isWrapped =
        options.contains("WRAPPER") && (items.size() > 1 || !options.contains("CONDITIONAL"));
    if (items.size() > 1 && !isWrapped) {
      throw new SetwiseException(
          SqlState.MORE_THAN_ONE_SQL_JSON_ITEM,
          "a JSON path must match one item, but matches " + items.size());
    }
    Object item = isWrapped ? items : items.getFirst();
    boolean isValue = options.startsWith("VALUE");
    if (isValue && !JsonbValues.isScalar(item)) {
      throw new SetwiseException(
          SqlState.SQL_JSON_SCALAR_REQUIRED, "the JSON path of JSON_VALUE must match a scalar");
    } else if (isValue && item.equals(JsonbValues.NULL)) {
      return null;
    }
    boolean omitsQuotes = isValue ? !JsonTypes.isJson(type) : options.contains("OMIT_QUOTES");
    if (omitsQuotes && item instanceof String text) {
      return ScalarValues.parseValue(text, type, zone);
    }
    String json = JsonbValues.formatTree(item);
    return (ArrayTextCodec.isArray(type) && item instanceof List)
        ? JsonArrayConverter.convertToArray(json, type, zone)
        : ScalarValues.parseValue(json, type, zone);
  }
}
