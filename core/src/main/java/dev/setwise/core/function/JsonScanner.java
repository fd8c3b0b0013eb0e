package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigDecimal;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/**
 * Reads JSON text by PostgreSQL's grammar. Extraction skips over values without decoding them, and
 * returns substrings, as the json type requires.
 */
public final class JsonScanner {
  /** A member of an object, or an element of an array, whose key is then empty. */
  record Member(String key, String json) {}

  private static final int MAX_DEPTH = 1000;

  /** The characters that have a two-character escape, and the second character of each escape. */
  static final String ESCAPED_CHARACTERS = "\"\\\b\f\n\r\t/";

  static final String ESCAPE_LETTERS = "\"\\bfnrt/";

  private static final VarHandle WORD_VIEW =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  /** The lowest bit of each byte of a word. */
  private static final long LOW_BITS = 0x0101010101010101L;

  private static final long HIGH_BITS = LOW_BITS << 7;

  /**
   * The document in UTF-8, which is faster to scan than a string, and is what staging holds. It is
   * followed by a zero byte, which ends every scan, and by padding for a read of one word.
   */
  private byte[] bytes = {};

  private int length;
  private int offset;

  /** Creates a scanner for a sequence of documents; see {@link #allocateDocument}. */
  public JsonScanner() {}

  JsonScanner(String text) {
    byte[] encoded = text.getBytes(StandardCharsets.UTF_8);
    length = encoded.length;
    bytes = Arrays.copyOf(encoded, length + Long.BYTES);
  }

  /** Starts a document, and returns the buffer to whose start the caller must copy its bytes. */
  public byte[] allocateDocument(int byteCount) {
    if (bytes.length - Long.BYTES < byteCount) {
      bytes = new byte[Math.max(byteCount + Long.BYTES, bytes.length * 2)];
    }
    bytes[byteCount] = 0;
    length = byteCount;
    offset = 0;
    return bytes;
  }

  /** Returns {@code text} if it is valid input for the json type. */
  static String validateJson(String text) {
    new JsonScanner(text).validateDocument();
    return text;
  }

  /** Validates the whole document, and returns to its start. */
  void validateDocument() {
    readDocument(false);
    offset = 0;
  }

  /** Parses {@code text} into the tree that {@link JsonbValues} describes. */
  static Object parseTree(String text) {
    return new JsonScanner(text).readDocument(true);
  }

  /** Returns the first character of the value in {@code json}, which determines its type. */
  static char peekValue(String json) {
    for (int i = 0; i < json.length(); i++) {
      if (json.charAt(i) > ' ') {
        return json.charAt(i);
      }
    }
    return '\0';
  }

  static String decodeString(String json) {
    JsonScanner scanner = new JsonScanner(json);
    scanner.peekToken();
    return scanner.readString(true);
  }

  /** Returns the members of the object or array {@code json}, including duplicate keys. */
  static List<Member> listMembers(String json) {
    JsonScanner scanner = new JsonScanner(json);
    boolean isObject = scanner.peekToken() == '{';
    List<Member> members = new ArrayList<>();
    for (boolean hasNext = scanner.enterContainer(); hasNext; hasNext = scanner.nextMember()) {
      String key = isObject ? scanner.readKey(true) : "";
      members.add(new Member(key, scanner.sliceValue()));
    }
    return members;
  }

  /**
   * Moves from an object to the last value of {@code key}, which is in UTF-8. Returns false if the
   * current value is not an object with that key.
   *
   * @param isCanonical whether the text is that of a jsonb value, whose keys are unique
   */
  boolean moveToMember(byte[] key, boolean isCanonical) {
    return peekToken() == '{'
        && ((isCanonical && searchCanonicalKey(key)) || scanMembers(key, isCanonical));
  }

  /**
   * Searches canonical text for {@code key} without parsing the members before it. Returns false,
   * and does not move, at the first brace, because a later key may be in another object.
   */
  private boolean searchCanonicalKey(byte[] key) {
    // A quote before one of these characters may close a string instead of opening one.
    if (key.length == 0 || key[0] == ',' || key[0] == ':' || key[0] == ']') {
      return false;
    }
    long firstBytes = LOW_BITS * (key[0] & 0xff);
    int colonDistance = key.length + 1;
    int index = offset + 1;
    while (index < length - colonDistance) {
      long word = readWord(index);
      long differences = (word ^ firstBytes) | (readWord(index + colonDistance) ^ (LOW_BITS * ':'));
      long candidates = (differences - LOW_BITS) & ~differences;
      long braceCandidates = ((word & ~HIGH_BITS) + LOW_BITS * (0x80 - '{')) & ~word;
      long matches = (candidates | braceCandidates) & HIGH_BITS;
      if (matches == 0) {
        index += Long.BYTES;
        continue;
      }
      index += Long.numberOfTrailingZeros(matches) >>> 3;
      if (index >= length - colonDistance || bytes[index] == '{' || bytes[index] == '}') {
        return false;
      } else if (isCanonicalKeyAt(index, key)) {
        offset = index + colonDistance + 1;
        return true;
      }
      index++;
    }
    return false;
  }

  /** Returns whether {@code key} is at {@code start}, without escapes, and followed by a colon. */
  private boolean isCanonicalKeyAt(int start, byte[] key) {
    int end = start + key.length;
    // A quote after a space or after the opening brace is not escaped.
    return bytes[start - 1] == '"'
        && (start - 2 == offset || bytes[start - 2] == ' ')
        && findEndOfPlainText(start) == end
        && bytes[end] == '"'
        && bytes[end + 1] == ':'
        && matchesBytes(start, key);
  }

  /** Keys are too short for Arrays.equals to be faster. */
  private boolean matchesBytes(int start, byte[] key) {
    int index = 0;
    while (index < key.length && bytes[start + index] == key[index]) {
      index++;
    }
    return index == key.length;
  }

  private long readWord(int index) {
    return (long) WORD_VIEW.get(bytes, index);
  }

  private boolean scanMembers(byte[] key, boolean hasUniqueKeys) {
    int valueOffset = -1;
    for (boolean hasNext = enterContainer(); hasNext; hasNext = nextMember()) {
      if (matchKey(key)) {
        valueOffset = offset;
        if (hasUniqueKeys) {
          break;
        }
      }
      skipValue();
    }
    offset = valueOffset;
    return valueOffset >= 0;
  }

  /**
   * Moves from an array to the element at {@code index}, which counts from the end if negative.
   * Returns false if the current value is not an array with that element.
   */
  boolean moveToElement(long index) {
    if (peekToken() != '[') {
      return false;
    }
    int start = offset;
    long position = 0;
    for (boolean hasNext = enterContainer(); hasNext; hasNext = nextMember()) {
      if (position++ == index) {
        return true;
      }
      skipValue();
    }
    offset = start;
    return index < 0 && index + position >= 0 && moveToElement(index + position);
  }

  private char getCharacter(int index) {
    return index < length ? (char) (bytes[index] & 0xff) : '\0';
  }

  private String decodeRange(int start, int end) {
    return new String(bytes, start, end - start, StandardCharsets.UTF_8);
  }

  /** Skips whitespace, and returns the next character, or U+0000 at the end. */
  char peekToken() {
    char next = getCharacter(offset);
    while (next <= ' ' && (next == ' ' || next == '\n' || next == '\t' || next == '\r')) {
      next = getCharacter(++offset);
    }
    return next;
  }

  /** Consumes an opening bracket, and returns whether a member follows. */
  private boolean enterContainer() {
    char closingBracket = bytes[offset++] == '{' ? '}' : ']';
    boolean isEmpty = peekToken() == closingBracket;
    offset += isEmpty ? 1 : 0;
    return !isEmpty;
  }

  /** Consumes a comma or a closing bracket, and returns whether a member follows. */
  private boolean nextMember() {
    char separator = peekToken();
    offset++;
    return separator == ',';
  }

  private void consumeColon() {
    requireSyntax(peekToken() == ':');
    offset++;
  }

  private String readKey(boolean decode) {
    requireSyntax(peekToken() == '"');
    String key = readString(decode);
    consumeColon();
    return key;
  }

  private boolean matchKey(byte[] key) {
    peekToken();
    int start = offset + 1;
    offset = findEndOfPlainText(start);
    if (getCharacter(offset) != '"') {
      offset = start - 1;
      return Arrays.equals(readKey(true).getBytes(StandardCharsets.UTF_8), key);
    }
    boolean matches = offset - start == key.length && matchesBytes(start, key);
    offset++;
    consumeColon();
    return matches;
  }

  /** Returns the index of the next quote, backslash or control character, or the length. */
  private int findEndOfPlainText(int start) {
    int index = Math.min(start, length);
    long matches;
    while ((matches = matchEndOfPlainText(readWord(index))) == 0) {
      index += Long.BYTES;
    }
    return index + (Long.numberOfTrailingZeros(matches) >>> 3);
  }

  /**
   * Sets the high bit of the first quote, backslash or control character in {@code word}. The bits
   * of later bytes are arbitrary, because a subtraction borrows from them.
   */
  private static long matchEndOfPlainText(long word) {
    // Flipping bit 1 moves the quote next to the control characters, so one comparison finds both.
    long quotesAndControls = (word ^ (LOW_BITS * 2)) - LOW_BITS * (' ' + 1);
    long backslashes = (word ^ (LOW_BITS * '\\')) - LOW_BITS;
    return (quotesAndControls | backslashes) & ~word & HIGH_BITS;
  }

  /** Skips a value without validating it. */
  private void skipValue() {
    peekToken();
    int depth = 0;
    int index = offset;
    while (index < length) {
      byte character = bytes[index];
      if (character == '"') {
        index = findEndOfPlainText(index + 1);
        while (bytes[index] != '"' && index < length) {
          index = findEndOfPlainText(index + 2);
        }
      } else if (character == '{' || character == '[') {
        depth++;
      } else if (character == '}' || character == ']') {
        if (depth-- == 0) {
          break;
        }
      } else if (depth == 0 && (character == ',' || character <= ' ')) {
        break;
      }
      index++;
    }
    offset = Math.min(index, length);
  }

  /** Returns the text of the current value. */
  String sliceValue() {
    return decodeRange(consumeValue(), offset);
  }

  void writeValue(Utf8Consumer consumer) {
    int start = consumeValue();
    consumer.acceptBytes(bytes, start, offset - start);
  }

  /** Skips the current value, and returns the offset of its start. */
  private int consumeValue() {
    peekToken();
    int start = offset;
    skipValue();
    requireSyntax(offset > start);
    return start;
  }

  /** Passes the decoded content of the current string to {@code consumer}. */
  void writeStringContent(Utf8Consumer consumer) {
    int end = findEndOfPlainText(offset + 1);
    if (bytes[end] == '"') {
      consumer.acceptBytes(bytes, offset + 1, end - offset - 1);
    } else {
      consumer.acceptText(readString(true));
    }
  }

  private Object readDocument(boolean build) {
    Object value = readValue(build, 0);
    peekToken();
    requireSyntax(offset == length);
    return value;
  }

  /** Validates one value. The result is meaningful only if {@code build} is true. */
  private Object readValue(boolean build, int depth) {
    return switch (peekToken()) {
      case '{', '[' -> readContainer(build, depth + 1);
      case '"' -> readString(build);
      case 't' -> readKeyword("true", true);
      case 'f' -> readKeyword("false", false);
      case 'n' -> readKeyword("null", JsonbValues.NULL);
      default -> readNumber(build);
    };
  }

  private Object readContainer(boolean build, int depth) {
    if (depth > MAX_DEPTH) {
      throw new SetwiseException(
          SqlState.STATEMENT_TOO_COMPLEX,
          "a JSON value is nested more than " + MAX_DEPTH + " levels deep");
    }
    boolean isObject = bytes[offset] == '{';
    Object container =
        !build ? JsonbValues.NULL : isObject ? JsonbValues.createObject() : new ArrayList<>();
    for (boolean hasNext = enterContainer(); hasNext; hasNext = nextMember()) {
      String key = isObject ? readKey(build) : "";
      Object value = readValue(build, depth);
      if (build && isObject) {
        JsonbValues.asObject(container).put(key, value);
      } else if (build) {
        JsonbValues.asArray(container).add(value);
      }
    }
    requireSyntax(getCharacter(offset - 1) == (isObject ? '}' : ']'));
    return container;
  }

  private Object readKeyword(String keyword, Object value) {
    for (int i = 0; i < keyword.length(); i++) {
      requireSyntax(getCharacter(offset++) == keyword.charAt(i));
    }
    return value;
  }

  private Object readNumber(boolean build) {
    int start = offset;
    consumeAnyOf("-");
    if (!consumeAnyOf("0")) {
      consumeDigits();
    }
    if (consumeAnyOf(".")) {
      consumeDigits();
    }
    boolean hasExponent = consumeAnyOf("eE");
    if (hasExponent) {
      consumeAnyOf("+-");
      consumeDigits();
    }
    if (!build) {
      return JsonbValues.NULL;
    }
    String number = decodeRange(start, offset);
    return Casts.toDecimal(
        hasExponent ? NumberTextCodec.parseDecimal(number) : new BigDecimal(number),
        DataType.NUMERIC);
  }

  private boolean consumeAnyOf(String characters) {
    char next = getCharacter(offset);
    boolean matches =
        next == characters.charAt(0) || next == characters.charAt(characters.length() - 1);
    offset += matches ? 1 : 0;
    return matches;
  }

  private void consumeDigits() {
    int end = offset;
    while (end < length && bytes[end] >= '0' && bytes[end] <= '9') {
      end++;
    }
    requireSyntax(end > offset);
    offset = end;
  }

  /** Validates a string. The json type accepts any Unicode escape until it is decoded. */
  private String readString(boolean decode) {
    int start = offset + 1;
    StringBuilder decoded = null;
    for (offset = findEndOfPlainText(start);
        getCharacter(offset) != '"';
        offset = findEndOfPlainText(start)) {
      requireSyntax(getCharacter(offset) == '\\');
      if (decode) {
        decoded = decoded == null ? new StringBuilder() : decoded;
        decodeEscape(decoded.append(decodeRange(start, offset)));
      } else {
        readEscape();
      }
      start = offset;
    }
    String rest = decode ? decodeRange(start, offset) : "";
    offset++;
    return decoded == null ? rest : decoded.append(rest).toString();
  }

  private void decodeEscape(StringBuilder decoded) {
    char character = readEscape();
    if (character == '\0') {
      throw new SetwiseException(
          SqlState.UNTRANSLATABLE_CHARACTER, "the JSON escape \\u0000 cannot be converted to text");
    }
    requireSyntax(!Character.isLowSurrogate(character));
    decoded.append(character);
    if (Character.isHighSurrogate(character)) {
      requireSyntax(getCharacter(offset) == '\\');
      char lowSurrogate = readEscape();
      requireSyntax(Character.isLowSurrogate(lowSurrogate));
      decoded.append(lowSurrogate);
    }
  }

  private char readEscape() {
    char letter = getCharacter(offset + 1);
    offset += 2;
    if (letter != 'u') {
      requireSyntax(ESCAPE_LETTERS.indexOf(letter) >= 0);
      return ESCAPED_CHARACTERS.charAt(ESCAPE_LETTERS.indexOf(letter));
    }
    for (int i = 0; i < 4; i++) {
      requireSyntax(HexFormat.isHexDigit(getCharacter(offset++)));
    }
    return (char) HexFormat.fromHexDigits(decodeRange(offset - 4, offset));
  }

  private void requireSyntax(boolean isValid) {
    if (!isValid) {
      throw createSyntaxError();
    }
  }

  private SetwiseException createSyntaxError() {
    return FunctionErrors.createInvalidSyntaxError(decodeRange(0, length), JsonTypes.JSON);
  }
}
