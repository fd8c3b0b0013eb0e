package dev.setwise.adapters.file;

import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import javax.xml.stream.XMLStreamException;
import org.jspecify.annotations.Nullable;

/** An open .xlsx file: its parts, the relationships between them, and its list of sheets. */
final class WorkbookArchive implements AutoCloseable {
  /**
   * A reference from one part to another.
   *
   * @param type the last segment of the type's URI, which Strict and Transitional Open XML share
   */
  record Relationship(String id, String type, String partName) {}

  /** A sheet. One that is not a worksheet, such as a chart sheet, has no cells. */
  record Sheet(String name, String partName, boolean visible, boolean worksheet) {}

  final ZipFile zipFile;
  final XmlElement workbook;
  final List<Sheet> sheets = new ArrayList<>();

  private final String fileName;
  private final Map<String, ZipEntry> entries = new HashMap<>();
  private final List<Relationship> relationships;

  WorkbookArchive(SourceFile file) {
    fileName = file.name();
    try {
      zipFile = file.openZipFile();
    } catch (IOException e) {
      throw toReadError(e);
    }
    try {
      zipFile.stream().forEach(entry -> entries.put(normalizePartName(entry.getName()), entry));
      String partName = findTarget(readRelationships(""), "officeDocument", "xl/workbook.xml");
      workbook = readPart(partName);
      relationships = readRelationships(partName);
      for (XmlElement sheet : workbook.findDescendants("sheets", "sheet")) {
        sheets.add(resolveSheet(sheet));
      }
    } catch (IOException | XMLStreamException | RuntimeException e) {
      close();
      throw toReadError(e);
    }
  }

  private Sheet resolveSheet(XmlElement sheet) {
    String name = SheetText.unescapeText(sheet.getAttribute("name"));
    boolean visible = !sheet.getAttribute("state").toLowerCase(Locale.ROOT).endsWith("hidden");
    for (Relationship relationship : relationships) {
      if (relationship.id().equals(sheet.getAttribute("id"))) {
        return new Sheet(
            name, relationship.partName(), visible, relationship.type().equals("worksheet"));
      }
    }
    return new Sheet(name, "", visible, false);
  }

  /**
   * Normalizes {@code path}. Part names are case-insensitive URI paths, and some programs write
   * them with backslashes.
   */
  static String normalizePartName(String path) {
    String decodedPath =
        path.matches("(?:[^%]|%\\p{XDigit}{2})*+")
            ? URLDecoder.decode(path.replace("+", "%2B"), StandardCharsets.UTF_8)
            : path;
    Deque<String> segments = new ArrayDeque<>();
    for (String segment : decodedPath.toLowerCase(Locale.ROOT).split("[/\\\\]", -1)) {
      switch (segment) {
        case "", "." -> {}
        case ".." -> segments.pollLast();
        default -> segments.add(segment);
      }
    }
    return String.join("/", segments);
  }

  /**
   * Returns the relationships of the part {@code sourcePartName}, or of the package if it is empty.
   */
  List<Relationship> readRelationships(String sourcePartName)
      throws IOException, XMLStreamException {
    String directory = sourcePartName.substring(0, sourcePartName.lastIndexOf('/') + 1);
    String listPartName =
        directory + "_rels/" + sourcePartName.substring(directory.length()) + ".rels";
    List<Relationship> list = new ArrayList<>();
    if (hasPart(listPartName)) {
      for (XmlElement element : readPart(listPartName).findDescendants("Relationship")) {
        String type = element.getAttribute("Type");
        String target = element.getAttribute("Target").replace('\\', '/');
        list.add(
            new Relationship(
                element.getAttribute("Id"),
                type.substring(type.lastIndexOf('/') + 1),
                normalizePartName(target.startsWith("/") ? target : directory + target)));
      }
    }
    return list;
  }

  private static String findTarget(List<Relationship> candidates, String type, String fallback) {
    for (Relationship relationship : candidates) {
      if (relationship.type().equals(type)) {
        return relationship.partName();
      }
    }
    return normalizePartName(fallback);
  }

  /**
   * Returns the name of the workbook's optional part with the relationship {@code type}, or null.
   */
  @Nullable String findPart(String type) {
    String name = findTarget(relationships, type, "xl/" + type + ".xml");
    return hasPart(name) && getEntry(name).getSize() != 0 ? name : null;
  }

  private boolean hasPart(String name) {
    return entries.containsKey(name);
  }

  ZipEntry getEntry(String name) {
    ZipEntry entry = entries.get(name);
    if (entry == null) {
      throw toReadError(new IOException("the part " + name + " is missing"));
    }
    return entry;
  }

  XmlReader openPart(String name) throws IOException, XMLStreamException {
    return new XmlReader(zipFile.getInputStream(getEntry(name)));
  }

  XmlElement readPart(String name) throws IOException, XMLStreamException {
    try (XmlReader reader = openPart(name)) {
      return reader.readTree();
    }
  }

  boolean isDate1904() {
    return workbook.findDescendants("workbookPr").stream()
        .anyMatch(properties -> properties.getAttribute("date1904").matches("(?i)1|true"));
  }

  /**
   * Returns the sheet that the file option {@code sheet} names, or the first visible worksheet if
   * {@code option} is null.
   */
  Sheet selectSheet(@Nullable Object option) {
    for (Sheet sheet : sheets) {
      if (sheet.worksheet()
          && (option == null
              ? sheet.visible()
              : sheet.name().equalsIgnoreCase(option.toString()))) {
        return sheet;
      }
    }
    int index = option instanceof Number number ? number.intValue() - 1 : -1;
    if (index >= 0 && index < sheets.size() && sheets.get(index).worksheet()) {
      return sheets.get(index);
    }
    throw createSheetError(
        SqlState.UNDEFINED_TABLE,
        option == null ? " has no visible sheet" : " has no sheet \"" + option + "\"");
  }

  SetwiseException createSheetError(SqlState sqlState, String problem) {
    String names =
        sheets.stream().filter(Sheet::worksheet).map(Sheet::name).collect(Collectors.joining(", "));
    return new SetwiseException(sqlState, fileName + problem)
        .withHint("Set the file option sheet to one of: " + names + ".");
  }

  SetwiseException toReadError(Exception cause) {
    String reason = String.valueOf(cause.getMessage()).replaceAll("\\s*\\R\\s*", " ");
    return cause instanceof SetwiseException error
        ? error
        : new SetwiseException(
            SqlState.IO_ERROR, "cannot read " + fileName + " as a workbook: " + reason, cause);
  }

  @Override
  public void close() {
    try {
      zipFile.close();
    } catch (IOException e) {
      throw IoErrors.translateException("close", fileName, e);
    }
  }
}
