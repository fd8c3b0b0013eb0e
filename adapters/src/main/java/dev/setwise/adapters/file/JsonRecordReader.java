package dev.setwise.adapters.file;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.io.SerializedString;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads JSON objects as records, from JSON Lines or from a top-level array. A nested value is
 * returned as JSON text.
 */
final class JsonRecordReader implements KeyedRecordReader {
  /** Python writes NaN and Infinity without quotes. */
  static final JsonFactory JSON =
      JsonFactory.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .streamReadConstraints(
              StreamReadConstraints.builder().maxStringLength(RecordBuffer.MAX_CHARACTERS).build())
          .build();

  private final SourceFile file;
  private final Charset encoding;
  private final JsonParser parser;
  private final Map<String, Integer> cellIndexByKey = new LinkedHashMap<>();
  private final List<SerializedString> keys = new ArrayList<>();
  private final @Nullable BitSet usedCells;
  private final long precedingLineCount;
  private final RecordBuffer row = new RecordBuffer();

  /** The number of the record in which each cell's key occurred last. */
  private long[] recordNumberByCell = new long[16];

  private long recordNumber;
  private boolean isInRecord;

  /**
   * Opens {@code block}, or the whole file if it is null.
   *
   * @param knownKeys the keys of the first cells; further keys follow in order of appearance
   * @param usedCells the cells to read, or null for all; the others are NULL
   */
  JsonRecordReader(
      SourceFile file,
      Charset encoding,
      @Nullable TextBlock block,
      List<String> knownKeys,
      @Nullable BitSet usedCells) {
    this.file = file;
    this.encoding = encoding;
    this.usedCells = usedCells;
    this.precedingLineCount = block == null ? 0 : block.precedingLineCount();
    knownKeys.forEach(this::findOrAddKey);
    try {
      parser =
          JSON.createParser(
              block == null ? TextFiles.openReader(file, encoding) : block.openReader());
    } catch (IOException e) {
      throw TextFiles.createReadError(file, encoding, e);
    }
  }

  @Override
  public List<String> getKeys() {
    return List.copyOf(cellIndexByKey.keySet());
  }

  /** Returns the first line of the record in which an error occurred at {@code errorLine}. */
  long getRecordLine(long errorLine) {
    return isInRecord ? row.line : errorLine;
  }

  @Override
  public @Nullable RecordBuffer nextRecord() {
    try {
      JsonToken token = parser.nextToken();
      while (token == JsonToken.END_ARRAY
          || (token == JsonToken.START_ARRAY && parser.getParsingContext().getParent().inRoot())) {
        token = parser.nextToken();
      }
      if (token == null) {
        return null;
      }
      row.clearCells(precedingLineCount + parser.currentTokenLocation().getLineNr());
      if (token != JsonToken.START_OBJECT) {
        throw createFormatError(row.line, "a row must be a JSON object");
      }
      recordNumber++;
      isInRecord = true;
      for (int cellIndex = readKey(0); cellIndex >= 0; cellIndex = readKey(cellIndex + 1)) {
        if (usedCells == null || usedCells.get(cellIndex)) {
          readValue(cellIndex, parser.nextToken());
        } else if (parser.nextToken().isStructStart()) {
          parser.skipChildren();
        }
        row.checkSize(file, 0, 0);
      }
      isInRecord = false;
      return row;
    } catch (StreamConstraintsException e) {
      String reason = e.getOriginalMessage().replaceFirst(", from `.*", ")");
      throw FileErrors.createErrorAtLine(
          SqlState.PROGRAM_LIMIT_EXCEEDED, file.name(), row.line, reason);
    } catch (JsonProcessingException e) {
      String reason =
          e.getOriginalMessage().replaceFirst("(?s)( \\(start marker|: expected|: maybe).*", "");
      throw createFormatError(
          precedingLineCount + parser.currentLocation().getLineNr(), "invalid JSON: " + reason);
    } catch (IOException e) {
      throw TextFiles.createReadError(file, encoding, e);
    }
  }

  /**
   * Returns the cell index of the object's next key, or -1 at its end. Objects usually have the
   * same keys in the same order, so the key of {@code expectedIndex} is matched without a lookup.
   */
  private int readKey(int expectedIndex) throws IOException {
    int cellIndex = expectedIndex;
    if (expectedIndex == keys.size()) {
      parser.nextToken();
      cellIndex = findCurrentKey();
    } else if (!parser.nextFieldName(keys.get(expectedIndex))) {
      cellIndex = findCurrentKey();
    }
    if (cellIndex >= 0) {
      if (recordNumberByCell[cellIndex] == recordNumber) {
        throw createFormatError(
            row.line,
            "the key "
                + FileErrors.quoteValue(parser.currentName())
                + " occurs twice in one object");
      }
      recordNumberByCell[cellIndex] = recordNumber;
    }
    return cellIndex;
  }

  private int findCurrentKey() throws IOException {
    return parser.hasToken(JsonToken.FIELD_NAME) ? findOrAddKey(parser.currentName()) : -1;
  }

  private int findOrAddKey(String key) {
    Integer cellIndex = cellIndexByKey.get(key);
    if (cellIndex == null) {
      cellIndex = keys.size();
      row.checkSize(file, cellIndex, 0);
      cellIndexByKey.put(key, cellIndex);
      keys.add(new SerializedString(key));
      if (cellIndex == recordNumberByCell.length) {
        recordNumberByCell = Arrays.copyOf(recordNumberByCell, cellIndex * 2);
      }
    }
    return cellIndex;
  }

  private void readValue(int cellIndex, JsonToken token) throws IOException {
    if (token == JsonToken.VALUE_NULL) {
      return;
    }
    if (token.isStructStart()) {
      row.setCell(cellIndex, readNestedValue(), RecordBuffer.NESTED);
    } else {
      byte tag =
          token == JsonToken.VALUE_STRING
              ? RecordBuffer.STRING
              : token.isNumeric() ? RecordBuffer.NUMBER : RecordBuffer.UNQUOTED;
      row.setCell(
          cellIndex,
          parser.getTextCharacters(),
          parser.getTextOffset(),
          parser.getTextLength(),
          tag);
    }
    // A reader of selected cells follows a reader that checked all cells.
    if (usedCells == null && !token.isNumeric()) {
      checkSurrogates(row.getStart(cellIndex), row.getEnd(cellIndex));
    }
  }

  private String readNestedValue() throws IOException {
    StringWriter text = new StringWriter();
    try (JsonGenerator generator = JSON.createGenerator(text)) {
      for (JsonToken token = parser.currentToken(); ; token = parser.nextToken()) {
        if (token.isNumeric()) {
          generator.writeNumber(parser.getText());
        } else {
          generator.copyCurrentEvent(parser);
        }
        row.checkSize(file, 0, text.getBuffer().length());
        if (generator.getOutputContext().inRoot()) {
          break;
        }
      }
    }
    return text.toString();
  }

  /**
   * Throws if the characters from {@code start} to {@code end} have an unpaired surrogate, which a
   * JSON escape can encode but no site can store.
   */
  private void checkSurrogates(int start, int end) {
    char[] text = row.chars;
    for (int i = start; i < end; i++) {
      if (Character.isSurrogate(text[i])) {
        if (i + 1 == end || !Character.isSurrogatePair(text[i], text[i + 1])) {
          throw createFormatError(
              row.line, "a string contains an unpaired surrogate at offset " + (i - start));
        }
        i++;
      }
    }
  }

  private SetwiseException createFormatError(long line, String problem) {
    return FileErrors.createErrorAtLine(FileErrors.BAD_FORMAT, file.name(), line, problem);
  }

  @Override
  public void close() {
    TextFiles.closeInput(parser, file);
  }
}
