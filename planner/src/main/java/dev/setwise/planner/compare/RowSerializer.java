package dev.setwise.planner.compare;

import com.google.common.collect.Lists;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.compare.RangeChecksums.ComparisonInput;
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Builds the expressions that serialize a row as text for a checksum. No two rows serialize alike:
 * commas separate the values, NULL is empty, and free-form text follows its length, or -1 for NULL.
 */
final class RowSerializer {
  /** The size in bytes above which {@link #serializeBounded} replaces a value with its hash. */
  private static final int MAX_VALUE_BYTES = 1024;

  private static final int MAX_BYTES_PER_CHARACTER = 4;

  /** A PostgreSQL function takes at most 100 arguments, of which one is the separator. */
  private static final int MAX_FIELDS_PER_CALL = 99;

  private final UnaryOperator<Expr> formatter;
  private final Predicate<Expr> isNeverNull;
  private final boolean hashesLongValues;

  private RowSerializer(
      UnaryOperator<Expr> formatter, Predicate<Expr> isNeverNull, boolean hashesLongValues) {
    this.formatter = formatter;
    this.isNeverNull = isNeverNull;
    this.hashesLongValues = hashesLongValues;
  }

  /** Returns a hash of {@code keys} that every site computes alike. */
  static Expr hashKeys(List<Expr> keys) {
    return hashText(new RowSerializer(RowSerializer::toText, _ -> false, false).serializeRow(keys));
  }

  /** Returns a hash of the values of {@code side}. Two sites may hash equal values differently. */
  static Expr hashValues(ComparisonInput side) {
    return hashText(serializeValues(side, false));
  }

  /** Returns the values of {@code side} as a text of bounded size, so that rows can be joined. */
  static Expr serializeBounded(ComparisonInput side) {
    return serializeValues(side, true);
  }

  private static Expr serializeValues(ComparisonInput side, boolean hashesLongValues) {
    return new RowSerializer(
            RowSerializer::toFastText,
            value -> NullabilityAnalyzer.isNeverNull(value, side.rows()),
            hashesLongValues)
        .serializeRow(side.values());
  }

  private static Expr hashText(Expr text) {
    return Call.of("checksum", DataType.BIGINT, text);
  }

  /** concat_ws omits a NULL with its separator, so no argument may be NULL. */
  private Expr serializeRow(List<Expr> values) {
    List<Expr> arguments = new ArrayList<>();
    for (Expr value : values) {
      Expr text = formatter.apply(value);
      TypeKind kind = value.type().kind();
      if (kind.isText()
          || kind == TypeKind.ENUM
          || kind == TypeKind.OTHER
          || kind == TypeKind.BYTES) {
        // Counting bytes is faster, but only a server that stores UTF-8 can do it.
        Expr length = Call.of(hashesLongValues ? "octet_length" : "length", DataType.INT, text);
        Expr content = hashesLongValues && mayBeLong(value) ? hashIfLong(text, length) : text;
        arguments.add(formatter.apply(replaceNull(value, length, new Literal(DataType.INT, -1L))));
        arguments.add(replaceNull(value, content, Literal.of("")));
      } else {
        arguments.add(isNeverNull.test(value) ? text : Call.of("concat", DataType.TEXT, text));
      }
    }
    return joinFields(arguments);
  }

  private static Expr joinFields(List<Expr> fields) {
    if (fields.size() > MAX_FIELDS_PER_CALL) {
      return joinFields(
          Lists.partition(fields, MAX_FIELDS_PER_CALL).stream()
              .map(RowSerializer::joinFields)
              .toList());
    }
    List<Expr> arguments = new ArrayList<>(fields);
    arguments.addFirst(Literal.of(","));
    return new Call("concat_ws", arguments, DataType.TEXT);
  }

  private Expr replaceNull(Expr value, Expr derivedValue, Literal replacement) {
    return isNeverNull.test(value)
        ? derivedValue
        : Call.of(Call.COALESCE, derivedValue.type(), derivedValue, replacement);
  }

  private static boolean mayBeLong(Expr value) {
    DataType type = value.type();
    if (type.isUnlimitedText() && value instanceof Call call && call.hasName(Call.CAST)) {
      return mayBeLong(call.getArgument(0));
    }
    return !type.kind().isText()
        || type.isUnlimitedText()
        || type.precision() > MAX_VALUE_BYTES / MAX_BYTES_PER_CHARACTER;
  }

  private static Expr hashIfLong(Expr text, Expr byteCount) {
    Expr isLong =
        Call.ofPredicate(">", byteCount, new Literal(DataType.INT, (long) MAX_VALUE_BYTES));
    return Call.of(Call.CASE, DataType.TEXT, isLong, toText(hashText(text)), text);
  }

  /** Leaves numbers and dates to the site's own format, which equals the cast in common cases. */
  private static Expr toFastText(Expr value) {
    return switch (value.type().kind()) {
      case SMALLINT, INT, BIGINT, DECIMAL, DATE -> Call.of("checksum_text", DataType.TEXT, value);
      default -> toText(value);
    };
  }

  private static Expr toText(Expr value) {
    return switch (value.type().kind()) {
      case BOOLEAN -> toText(Exprs.buildCast(value, DataType.INT));
      case REAL -> toText(Exprs.buildCast(value, DataType.DOUBLE));
      case DOUBLE, TIME, TIMESTAMP, TIMESTAMPTZ, BYTES ->
          Call.of("checksum_text", DataType.TEXT, value);
      default -> Exprs.buildCast(value, DataType.TEXT);
    };
  }
}
