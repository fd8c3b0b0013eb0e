package dev.setwise.adapters.file;

import com.fasterxml.aalto.stax.InputFactoryImpl;
import com.google.common.base.Throwables;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.ByteArrayInputStream;
import java.io.CharConversionException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.SequenceInputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import javax.xml.XMLConstants;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.codehaus.stax2.XMLInputFactory2;
import org.jspecify.annotations.Nullable;

/**
 * Reads the row elements of an XML file as records. Attributes and child elements are cells, by
 * their local names. A child that repeats or has its own structure is JSON text. A DTD is ignored,
 * so a reference to any entity that it declares is an error.
 */
final class XmlRecordReader implements KeyedRecordReader {
  private static final int MAX_DEPTH = 100;
  private static final int MAX_ROW_NODES = 1 << 18;
  private static final long MAX_ROW_BYTES = 3L * RecordBuffer.MAX_CHARACTERS;

  /** The JSON key of the text of an element that also has attributes or children. */
  private static final String TEXT_KEY = "#text";

  /** The text of an attribute or element, with its {@link RecordBuffer} tag. */
  private record XmlValue(String text, byte tag) {
    static XmlValue ofText(String text) {
      return new XmlValue(text, text.isEmpty() ? RecordBuffer.QUOTED : RecordBuffer.UNQUOTED);
    }

    String toJson() {
      return switch (tag) {
        case RecordBuffer.NULL -> "null";
        case RecordBuffer.NESTED -> text;
        default -> JsonFormatter.quoteString(text);
      };
    }
  }

  private static final Pattern LATE_DECLARATION = Pattern.compile("\\A(\\s+)(<\\?xml\\s[^>]*>)");

  private final SourceFile file;
  private final FileOptions options;
  private final Set<String> repeatedPaths;
  private final InputStream input;
  private final XMLStreamReader parser;
  private final Map<String, Integer> cellIndexByKey = new LinkedHashMap<>();
  private final RecordBuffer row = new RecordBuffer();

  /** The names from the root element to the parser's position. */
  private final List<String> currentPath = new ArrayList<>();

  /** Without the option {@code row_element}, this is empty until the root's first child. */
  private List<String> rowPath;

  private long rowByteCount;
  private int rowNodeCount;

  /**
   * Opens {@code file}.
   *
   * @param knownKeys the keys of the first cells
   * @param repeatedPaths the paths below the row element whose values are always arrays. The reader
   *     adds each path that it finds repeated.
   */
  XmlRecordReader(
      SourceFile file, FileOptions options, List<String> knownKeys, Set<String> repeatedPaths) {
    this.file = file;
    this.options = options;
    this.repeatedPaths = repeatedPaths;
    rowPath = options.rowPath();
    knownKeys.forEach(key -> cellIndexByKey.put(key, cellIndexByKey.size()));
    TextFiles.EncodedStream stream;
    try {
      stream = TextFiles.openEncodedStream(file, options.encoding());
      input = limitRowBytes(moveDeclarationFirst(stream.input()));
    } catch (IOException e) {
      throw TextFiles.createReadError(file, options.encoding(), e);
    }

    XMLInputFactory factory = new InputFactoryImpl();
    factory.setProperty(XMLInputFactory2.P_LAZY_PARSING, false);
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
    try {
      // By default, the XML declaration determines the encoding.
      parser =
          stream.encoding().equals(StandardCharsets.UTF_8)
              ? factory.createXMLStreamReader(input)
              : factory.createXMLStreamReader(
                  new InputStreamReader(input, stream.encoding().newDecoder()));
    } catch (XMLStreamException e) {
      close();
      throw translateError(e, 1);
    }
  }

  /** The parser buffers a whole value, so the limit applies to the bytes that it reads. */
  private InputStream limitRowBytes(InputStream bytes) {
    return new FilterInputStream(bytes) {
      @Override
      public int read(byte[] buffer, int offset, int length) throws IOException {
        if (rowByteCount > MAX_ROW_BYTES) {
          throw createLimitError("an XML element has over " + MAX_ROW_BYTES + " bytes");
        }
        CancellationToken.throwIfCancelled();
        int byteCount = in.read(buffer, offset, length);
        rowByteCount += byteCount;
        return byteCount;
      }
    };
  }

  /**
   * Returns {@code stream} with any blank lines above the XML declaration moved below it, where XML
   * allows them. Line numbers stay the same.
   */
  private static InputStream moveDeclarationFirst(InputStream stream) throws IOException {
    try {
      String prefix = new String(stream.readNBytes(1024), StandardCharsets.ISO_8859_1);
      byte[] bytes =
          LATE_DECLARATION
              .matcher(prefix)
              .replaceFirst("$2$1")
              .getBytes(StandardCharsets.ISO_8859_1);
      return new SequenceInputStream(new ByteArrayInputStream(bytes), stream);
    } catch (IOException e) {
      stream.close();
      throw e;
    }
  }

  @Override
  public List<String> getKeys() {
    return List.copyOf(cellIndexByKey.keySet());
  }

  @Override
  public @Nullable RecordBuffer nextRecord() {
    try {
      while (parser.hasNext()) {
        rowByteCount = 0;
        int event = readEvent();
        if (event == XMLStreamConstants.END_ELEMENT) {
          currentPath.removeLast();
        } else if (event == XMLStreamConstants.START_ELEMENT && enterElement()) {
          readRow(currentPath.removeLast());
          return row;
        }
      }
      return null;
    } catch (XMLStreamException e) {
      throw translateError(
          e, (e.getLocation() != null ? e.getLocation() : parser.getLocation()).getLineNumber());
    }
  }

  private int readEvent() throws XMLStreamException {
    int event = parser.next();
    if (event == XMLStreamConstants.ENTITY_REFERENCE) {
      throw new XMLStreamException("the entity " + parser.getLocalName() + " is not resolved");
    }
    return event;
  }

  /** Appends the current element to the path, and returns whether it is a row. */
  private boolean enterElement() {
    row.clearCells(parser.getLocation().getLineNumber());
    currentPath.add(parser.getLocalName());
    checkDepth(currentPath.size());
    boolean infersRows = options.rowPath().isEmpty();
    if (infersRows && currentPath.size() == 2 && rowPath.isEmpty()) {
      rowPath = List.copyOf(currentPath);
    }
    if (currentPath.size() == (infersRows ? 2 : 1)
        && !currentPath.equals(rowPath.subList(0, currentPath.size()))) {
      String problem =
          "the element /%s does not match the rows /%s; set the file option row_element"
              .formatted(String.join("/", currentPath), String.join("/", rowPath));
      throw FileErrors.createErrorAtLine(FileErrors.BAD_FORMAT, file.name(), row.line, problem);
    }
    return currentPath.equals(rowPath);
  }

  private void readRow(String name) throws XMLStreamException {
    rowNodeCount = 0;
    Map<String, List<XmlValue>> members = new LinkedHashMap<>();
    String text = readContent("", 0, members);
    if (!text.isBlank()) {
      addMember(members, name, XmlValue.ofText(members.isEmpty() ? text : text.strip()));
    }
    members.forEach((key, values) -> {
      int cellIndex = cellIndexByKey.computeIfAbsent(key, _ -> cellIndexByKey.size());
      XmlValue value = combineValues("/" + key, values);
      row.checkSize(file, cellIndex, value.text().length());
      row.setCell(cellIndex, value.text(), value.tag());
    });
  }

  /**
   * Adds the current element's attributes and children to {@code members}, and returns its text.
   */
  private String readContent(String path, int depth, Map<String, List<XmlValue>> members)
      throws XMLStreamException {
    checkDepth(depth);
    for (int i = 0; i < parser.getAttributeCount(); i++) {
      if (!XMLConstants.W3C_XML_SCHEMA_INSTANCE_NS_URI.equals(parser.getAttributeNamespace(i))) {
        addMember(
            members, parser.getAttributeLocalName(i), XmlValue.ofText(parser.getAttributeValue(i)));
      }
    }
    StringBuilder text = new StringBuilder();
    for (int event = readEvent(); event != XMLStreamConstants.END_ELEMENT; event = readEvent()) {
      if (event == XMLStreamConstants.START_ELEMENT) {
        String name = parser.getLocalName();
        addMember(members, name, readElement(path + "/" + name, depth + 1));
      } else if (event == XMLStreamConstants.CHARACTERS || event == XMLStreamConstants.CDATA) {
        text.append(parser.getTextCharacters(), parser.getTextStart(), parser.getTextLength());
      }
    }
    return text.toString();
  }

  private XmlValue readElement(String path, int depth) throws XMLStreamException {
    String nil = parser.getAttributeValue(XMLConstants.W3C_XML_SCHEMA_INSTANCE_NS_URI, "nil");
    Map<String, List<XmlValue>> members = new LinkedHashMap<>();
    String text = readContent(path, depth, members);
    if (members.isEmpty()) {
      boolean isNull = text.isBlank() && ("true".equals(nil) || "1".equals(nil));
      // White space around a value that is on its own line is indentation.
      return isNull
          ? new XmlValue("", RecordBuffer.NULL)
          : XmlValue.ofText(text.startsWith("\n") ? text.strip() : text);
    }
    if (!text.isBlank()) {
      addMember(members, TEXT_KEY, XmlValue.ofText(text.strip()));
    }
    StringJoiner object = new StringJoiner(",", "{", "}");
    members.forEach((key, values) ->
        object.add(
            JsonFormatter.quoteString(key)
                + ":"
                + combineValues(path + "/" + key, values).toJson()));
    return new XmlValue(object.toString(), RecordBuffer.NESTED);
  }

  private void addMember(Map<String, List<XmlValue>> members, String key, XmlValue value) {
    if (++rowNodeCount > MAX_ROW_NODES) {
      throw createLimitError("a row has over " + MAX_ROW_NODES + " XML elements and attributes");
    }
    members.computeIfAbsent(key, _ -> new ArrayList<>(1)).add(value);
  }

  private XmlValue combineValues(String path, List<XmlValue> values) {
    if (values.size() == 1 && !repeatedPaths.contains(path)) {
      return values.getFirst();
    }
    repeatedPaths.add(path);
    StringJoiner array = new StringJoiner(",", "[", "]");
    values.forEach(value -> array.add(value.toJson()));
    return new XmlValue(array.toString(), RecordBuffer.NESTED);
  }

  private void checkDepth(int depth) {
    if (depth > MAX_DEPTH) {
      throw createLimitError("XML elements are nested more than " + MAX_DEPTH + " deep");
    }
  }

  private SetwiseException createLimitError(String problem) {
    return FileErrors.createErrorAtLine(
            SqlState.PROGRAM_LIMIT_EXCEEDED, file.name(), row.line, problem)
        .withHint("The file option row_element selects the elements that are rows.");
  }

  private SetwiseException translateError(XMLStreamException error, long line) {
    Throwable cause = Throwables.getRootCause(error);
    if (cause instanceof IOException ioError && !(cause instanceof CharConversionException)) {
      return TextFiles.createReadError(file, options.encoding(), ioError);
    }
    String reason = String.valueOf(error.getMessage()).lines().findFirst().orElse("");
    return FileErrors.createErrorAtLine(
        FileErrors.BAD_FORMAT, file.name(), line, "invalid XML: " + reason);
  }

  @Override
  public void close() {
    TextFiles.closeInput(input, file);
  }
}
