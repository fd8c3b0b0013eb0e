package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses the text of an array, with any number of dimensions and optional bounds. */
final class ArrayTextParser {
  private static final class BoundsSyntax {
    static final Pattern PATTERN = Pattern.compile("\\[(?:([+-]?\\d{1,10}):)?([+-]?\\d{1,10})]");
  }

  private final String text;
  private final List<@Nullable String> elements = new ArrayList<>();
  private int offset;

  ArrayTextParser(String text) {
    this.text = text;
  }

  ArrayValue parseArray() {
    List<Integer> declaredLengths = new ArrayList<>();
    List<Integer> lowerBounds = new ArrayList<>();
    while (peekToken() == '[') {
      Matcher bounds = BoundsSyntax.PATTERN.matcher(text).region(offset, text.length());
      requireSyntax(bounds.lookingAt());
      offset = bounds.end();
      long lowerBound = bounds.group(1) == null ? 1 : Long.parseLong(bounds.group(1));
      long upperBound = Long.parseLong(bounds.group(2));
      requireSyntax(lowerBound >= Integer.MIN_VALUE && upperBound < Integer.MAX_VALUE);
      declaredLengths.add(Math.clamp(upperBound - lowerBound + 1, -1, Integer.MAX_VALUE));
      lowerBounds.add((int) lowerBound);
    }
    requireSyntax(lowerBounds.isEmpty() || consumeToken('='));
    List<Integer> lengths = parseLevel(1);
    peekToken();
    requireSyntax(offset == text.length());
    if (lowerBounds.isEmpty()) {
      return new ArrayValue(elements, lengths, Collections.nCopies(lengths.size(), 1));
    }
    requireSyntax(!elements.isEmpty() && declaredLengths.equals(lengths));
    return new ArrayValue(elements, lengths, lowerBounds);
  }

  /** Parses one pair of braces, and returns the lengths of its dimensions. */
  private List<Integer> parseLevel(int depth) {
    if (depth > ArrayValue.MAX_DIMENSIONS) {
      throw ArrayValue.createDimensionLimitError();
    }
    requireSyntax(consumeToken('{'));
    if (consumeToken('}')) {
      return List.of(0);
    }
    boolean hasSubarrays = peekToken() == '{';
    List<Integer> itemLengths = List.of();
    int length = 0;
    do {
      if (hasSubarrays) {
        List<Integer> subarrayLengths = parseLevel(depth + 1);
        requireSyntax(length == 0 || subarrayLengths.equals(itemLengths));
        itemLengths = subarrayLengths;
      } else {
        elements.add(consumeToken('"') ? readQuotedElement() : readUnquotedElement());
      }
      length++;
    } while (consumeToken(','));
    requireSyntax(consumeToken('}'));
    List<Integer> lengths = new ArrayList<>(itemLengths);
    lengths.addFirst(length);
    return List.copyOf(lengths);
  }

  private String readQuotedElement() {
    StringBuilder element = new StringBuilder();
    for (char next = readCharacter(); next != '"'; next = readCharacter()) {
      element.append(next == '\\' ? readCharacter() : next);
    }
    return element.toString();
  }

  /** Reads an element up to its delimiter, without trailing whitespace unless that is escaped. */
  private @Nullable String readUnquotedElement() {
    StringBuilder element = new StringBuilder();
    int trimmedLength = 0;
    boolean hasEscape = false;
    for (char next = readCharacter(); next != ',' && next != '}'; next = readCharacter()) {
      requireSyntax(next != '"' && next != '{');
      hasEscape |= next == '\\';
      element.append(next == '\\' ? readCharacter() : next);
      trimmedLength = isSpace(next) ? trimmedLength : element.length();
    }
    offset--;
    requireSyntax(trimmedLength > 0);
    String value = element.substring(0, trimmedLength);
    return !hasEscape && value.equalsIgnoreCase("null") ? null : value;
  }

  private char readCharacter() {
    requireSyntax(offset < text.length());
    return text.charAt(offset++);
  }

  private static boolean isSpace(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
  }

  /** Skips whitespace, and returns the next character, or U+0000 at the end. */
  private char peekToken() {
    while (offset < text.length() && isSpace(text.charAt(offset))) {
      offset++;
    }
    return offset < text.length() ? text.charAt(offset) : '\0';
  }

  private boolean consumeToken(char token) {
    boolean matches = peekToken() == token;
    offset += matches ? 1 : 0;
    return matches;
  }

  private void requireSyntax(boolean isValid) {
    if (!isValid) {
      throw new SetwiseException(
          SqlState.INVALID_TEXT_REPRESENTATION,
          "malformed array literal: " + FunctionErrors.quoteValue(text));
    }
  }
}
