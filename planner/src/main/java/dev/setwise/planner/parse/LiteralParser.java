package dev.setwise.planner.parse;

import static dev.setwise.planner.parse.SetwiseParserConstants.ALL;
import static dev.setwise.planner.parse.SetwiseParserConstants.C_STYLE_ESCAPED_STRING_LITERAL;
import static dev.setwise.planner.parse.SetwiseParserConstants.DOLLAR_QUOTED_STRING;
import static dev.setwise.planner.parse.SetwiseParserConstants.IDENTIFIER;
import static dev.setwise.planner.parse.SetwiseParserConstants.QUOTED_IDENTIFIER;
import static dev.setwise.planner.parse.SetwiseParserConstants.QUOTED_STRING;
import static dev.setwise.planner.parse.SetwiseParserConstants.UNSIGNED_INTEGER_LITERAL;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import dev.setwise.core.error.SqlState;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNumericLiteral;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;

/** Parses identifiers, numbers, strings and intervals by PostgreSQL's rules. */
final class LiteralParser {
  private static final int MAX_INTEGER_DIGITS = 131_072;
  private static final int MAX_SCALE = 16_383;

  private static final Pattern ESCAPE =
      Pattern.compile(
          "''|\\\\(?:(?<octal>[0-7]{1,3})|x(?<hex>\\p{XDigit}{1,2})"
              + "|(?<unicode>u[dD][89abAB]\\p{XDigit}{2}\\\\u[dD][c-fC-F]\\p{XDigit}{2}|u\\p{XDigit}{4}|U\\p{XDigit}{8})|(?<other>.))",
          Pattern.DOTALL);

  private LiteralParser() {}

  /** Calcite's factory method accepts only text, whose parsing is quadratic in the digit count. */
  private static final class ExactNumber extends SqlNumericLiteral {
    ExactNumber(BigDecimal value, SqlParserPos pos) {
      super(value, Math.max(value.precision(), value.scale()), value.scale(), true, pos);
    }
  }

  static String parseIdentifier(Token token) {
    return token.kind == QUOTED_IDENTIFIER
        ? removeQuotes(token.image, "\"")
        : Ascii.toLowerCase(token.image);
  }

  static int parseTypeModifier(Token token) {
    try {
      return Integer.parseInt(token.image);
    } catch (NumberFormatException e) {
      throw createOutOfRangeError(token);
    }
  }

  /**
   * Parses an exact number. One without a fraction, such as 1e3, is cast to numeric unless it
   * consists only of digits.
   */
  static SqlNode parseNumber(Token token, Token nextToken) {
    SqlParserPos pos = SqlNodeFactory.getTokenPosition(token);
    // Without this check, 1_000 and 0x10 would parse as 1 and 0 with an alias.
    if (nextToken.kind >= ALL
        && nextToken.kind <= IDENTIFIER
        && nextToken.beginLine == token.endLine
        && nextToken.beginColumn == token.endColumn + 1) {
      throw new SyntaxError(
          pos.plus(SqlNodeFactory.getTokenPosition(nextToken)),
          "a number cannot be followed by letters");
    }
    if (token.image.length() > MAX_INTEGER_DIGITS + MAX_SCALE + 1) {
      throw createOutOfRangeError(token);
    }
    BigDecimal value;
    try {
      value = new BigDecimal(token.image);
    } catch (NumberFormatException e) {
      throw createOutOfRangeError(token);
    }
    if (value.scale() > MAX_SCALE
        || (long) value.precision() - value.scale() > MAX_INTEGER_DIGITS) {
      throw createOutOfRangeError(token);
    }
    SqlNode literal = new ExactNumber(value.setScale(Math.max(value.scale(), 0)), pos);
    return value.scale() > 0 || token.kind == UNSIGNED_INTEGER_LITERAL
        ? literal
        : createCast(pos, literal, "numeric");
  }

  /** Parses {@code B'101'} or {@code X'1F'}. The input function of bit accepts the prefix. */
  static SqlNode parseBitString(Token token) {
    SqlParserPos pos = SqlNodeFactory.getTokenPosition(token);
    String text = token.image.charAt(0) + removeQuotes(token.image.substring(1), "'");
    return createCast(pos, SqlLiteral.createCharString(text, pos), "pg_catalog.bit");
  }

  static boolean isString(int kind) {
    return kind == QUOTED_STRING
        || kind == C_STYLE_ESCAPED_STRING_LITERAL
        || kind == DOLLAR_QUOTED_STRING;
  }

  static String parseString(Token token) {
    String image = token.image;
    String text =
        switch (token.kind) {
          case QUOTED_STRING -> removeQuotes(image, "'");
          case DOLLAR_QUOTED_STRING -> {
            int tagLength = image.indexOf('$', 1) + 1;
            yield image.substring(tagLength, image.length() - tagLength);
          }
          default -> decodeEscapes(token);
        };
    if (text.indexOf(0) >= 0) {
      throw new SyntaxError(
          SqlState.CHARACTER_NOT_IN_REPERTOIRE,
          SqlNodeFactory.getTokenPosition(token),
          "a string cannot contain the character 0");
    }
    return text;
  }

  /**
   * Parses an interval with {@code fields}, such as {@code INTERVAL '3' MONTH}. If the fields would
   * truncate the value or change how it is parsed, they remain in the type name.
   */
  static SqlNode parseInterval(SqlParserPos pos, SqlLiteral literal, String fields) {
    String text = literal.getValueAs(String.class).strip();
    String lastField = fields.substring(fields.lastIndexOf(' ') + 1);
    if (!lastField.endsWith(")")
        && text.matches(lastField.equals("second") ? "[+-]?\\d+(\\.\\d+)?" : "[+-]?\\d+")) {
      return createCast(
          pos,
          SqlLiteral.createCharString(text + " " + lastField, literal.getParserPosition()),
          "interval");
    }
    boolean unchanged =
        switch (lastField) {
          case "month" -> text.matches("[+-]?\\d+-\\d+");
          case "minute" -> text.matches("([+-]?\\d+ +)?[+-]?\\d+:\\d+");
          case "second" -> text.matches("([+-]?\\d+ +)?[+-]?\\d+:\\d+:\\d+(\\.\\d+)?");
          default -> false;
        };
    return createCast(pos, literal, unchanged ? "interval" : "interval " + fields);
  }

  private static SqlNode createCast(SqlParserPos pos, SqlNode value, String type) {
    return SqlStdOperatorTable.CAST.createCall(pos, value, TypeName.of(type, List.of(), pos));
  }

  private static String removeQuotes(String image, String quote) {
    return image.substring(1, image.length() - 1).replace(quote + quote, quote);
  }

  /**
   * Decodes escapes. Octal and hexadecimal escapes are UTF-8 bytes, which Calcite would read as
   * characters.
   */
  private static String decodeEscapes(Token token) {
    String body = token.image.substring(2, token.image.length() - 1);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    Matcher escape = ESCAPE.matcher(body);
    int consumedLength = 0;
    for (; escape.find(); consumedLength = escape.end()) {
      bytes.writeBytes(body.substring(consumedLength, escape.start()).getBytes(UTF_8));
      if (escape.group("octal") != null) {
        bytes.write(Integer.parseInt(escape.group("octal"), 8));
      } else if (escape.group("hex") != null) {
        bytes.write(Integer.parseInt(escape.group("hex"), 16));
      } else {
        bytes.writeBytes(decodeCharacterEscape(escape, token).getBytes(UTF_8));
      }
    }
    bytes.writeBytes(body.substring(consumedLength).getBytes(UTF_8));
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes.toByteArray())).toString();
    } catch (CharacterCodingException e) {
      throw new SyntaxError(
          SqlState.CHARACTER_NOT_IN_REPERTOIRE,
          SqlNodeFactory.getTokenPosition(token),
          "the bytes in this string are not UTF-8");
    }
  }

  private static String decodeCharacterEscape(Matcher escape, Token token) {
    String unicode = escape.group("unicode");
    if (unicode != null) {
      int codePoint =
          unicode.contains("\\")
              ? Character.toCodePoint(
                  (char) Integer.parseInt(unicode, 1, 5, 16),
                  (char) Integer.parseInt(unicode, 7, 11, 16))
              : Integer.parseUnsignedInt(unicode.substring(1), 16);
      if (Character.isValidCodePoint(codePoint)
          && Character.getType(codePoint) != Character.SURROGATE) {
        return Character.toString(codePoint);
      }
      throw new SyntaxError(
          SqlNodeFactory.getTokenPosition(token), "\\" + unicode + " is not a Unicode character");
    }
    String escapedCharacter = escape.group("other");
    return switch (escapedCharacter == null ? "'" : escapedCharacter) {
      case "'" -> "'";
      case "b", "f", "n", "r", "t" -> escape.group().translateEscapes();
      case "u", "U" ->
          throw new SyntaxError(
              SqlState.INVALID_ESCAPE_SEQUENCE,
              SqlNodeFactory.getTokenPosition(token),
              "a Unicode escape needs 4 digits after u, or 8 after U");
      default -> escape.group().substring(1);
    };
  }

  private static SyntaxError createOutOfRangeError(Token token) {
    return new SyntaxError(
        SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
        SqlNodeFactory.getTokenPosition(token),
        "this number is out of range");
  }
}
