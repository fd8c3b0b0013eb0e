package dev.setwise.adapters.file;

import com.google.common.collect.Maps;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.RowBatch;
import dev.setwise.spi.SetwiseException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The columns that Hive-style directories, such as {@code year=2024/}, add to a table. */
final class PartitionColumns {
  /**
   * The directory values that represent NULL: that of Hive and Spark, and that of {@link
   * OutputPartitioner}.
   */
  private static final Set<String> NULL_MARKERS = Set.of("__HIVE_DEFAULT_PARTITION__", "__null__");

  private static final Pattern LITERAL_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");

  /**
   * One partition key. Both maps are keyed by {@link SourceFile#label}, and omit NULLs.
   *
   * @param texts the percent-decoded values from the directory names
   * @param values the values converted to the column's type
   */
  record PartitionColumn(
      ColumnProfile profile, Map<String, String> texts, Map<String, Object> values) {}

  /**
   * Returns the function from a file's label to its value of {@code column}, or null unless that is
   * {@code _file} or one of {@code partitionColumns}.
   */
  static @Nullable Function<String, @Nullable Object> findPathValues(
      List<PartitionColumn> partitionColumns, ColumnProfile column) {
    for (PartitionColumn partition : partitionColumns) {
      if (partition.profile().name().equals(column.name())) {
        return column.type().isUnlimitedText()
            ? partition.texts()::get
            : column.type().equals(partition.profile().type()) ? partition.values()::get : null;
      }
    }
    return column.name().equals(TableProfile.FILE_COLUMN) ? label -> label : null;
  }

  /**
   * Returns a test that is false for the label of a file in which no row matches {@code filter}.
   */
  static Predicate<String> createFileTest(
      List<PartitionColumn> partitionColumns, RowFilter filter) {
    Map<Integer, Function<String, @Nullable Object>> pathValues = new HashMap<>();
    for (int i = 0; i < filter.columns().size(); i++) {
      Function<String, @Nullable Object> values =
          findPathValues(partitionColumns, filter.columns().get(i));
      if (values != null) {
        pathValues.put(i, values);
      }
    }
    return label ->
        pathValues.isEmpty()
            || filter.mayMatch(Maps.transformValues(pathValues, values -> values.apply(label)));
  }

  private final List<SourceFile> files;
  private final Map<String, Map<String, String>> textsByKey = new LinkedHashMap<>();

  PartitionColumns(List<SourceFile> files) {
    this.files = files;
    files.forEach(this::parsePath);
  }

  private void parsePath(SourceFile file) {
    List<String> segments = List.of(file.label().split("/", -1));
    List<String> fileKeys = new ArrayList<>();
    for (String segment : segments.subList(0, segments.size() - 1)) {
      int separatorIndex = segment.indexOf('=');
      if (separatorIndex <= 0) {
        continue;
      }
      String name = decodePercentEscapes(segment.substring(0, separatorIndex));
      int keyIndex = ColumnNames.findIndex(getKeys(), name);
      String key = keyIndex < 0 ? name : getKeys().get(keyIndex);
      if (fileKeys.contains(key)) {
        throw new SetwiseException(
            SqlState.DUPLICATE_COLUMN,
            "the path " + file.name() + " has the partition key \"" + key + "\" twice");
      }
      fileKeys.add(key);
      Map<String, String> texts = textsByKey.computeIfAbsent(key, _ -> new HashMap<>());
      String value = segment.substring(separatorIndex + 1);
      if (!NULL_MARKERS.contains(value)) {
        texts.put(file.label(), value.equals("__empty__") ? "" : decodePercentEscapes(value));
      }
    }
  }

  /**
   * Decodes %XX escapes in {@code text}. Unlike in a URL query string, a plus sign and an unmatched
   * percent sign are literal.
   */
  private static String decodePercentEscapes(String text) {
    String escaped = LITERAL_PERCENT.matcher(text).replaceAll("%25").replace("+", "%2B");
    String decoded = URLDecoder.decode(escaped, StandardCharsets.UTF_8);
    return decoded.contains("\ufffd") || decoded.contains("\0") ? text : decoded;
  }

  List<String> getKeys() {
    return List.copyOf(textsByKey.keySet());
  }

  /**
   * Returns a column for each key that is not a column of the files too, and reports the others.
   *
   * @param columnNamesByFile the column names of each file that has any
   */
  List<PartitionColumn> createColumns(
      Map<SourceFile, List<String>> columnNamesByFile,
      FileOptions options,
      ZoneId zone,
      Consumer<Notice> notices) {
    List<PartitionColumn> columns = new ArrayList<>();
    for (String key : textsByKey.keySet()) {
      List<SourceFile> conflicting =
          columnNamesByFile.entrySet().stream()
              .filter(file -> ColumnNames.findIndex(file.getValue(), key) >= 0)
              .map(Map.Entry::getKey)
              .toList();
      if (conflicting.isEmpty()) {
        columns.add(createColumn(key, options, zone));
        continue;
      }
      String conflict =
          "\""
              + key
              + "\" is both a partition key and a column of "
              + conflicting.getFirst().name();
      if (conflicting.size() < columnNamesByFile.size()) {
        throw new SetwiseException(
                SqlState.DUPLICATE_COLUMN, conflict + ", but not of every file of the table")
            .withHint(
                "Read the files with and without the column separately, each with a glob pattern.");
      }
      notices.accept(
          Notice.of(
              conflict + "; the values are read from the files, not from the directory names"));
    }
    return columns;
  }

  /**
   * Creates the column for {@code key}. Its type is inferred as if each file's value were one row
   * of a text file.
   */
  private PartitionColumn createColumn(String key, FileOptions options, ZoneId zone) {
    Map<String, String> texts = Objects.requireNonNull(textsByKey.get(key));
    FileOptions defaults =
        new FileOptionResolver("", Map.of("*", Map.of("decimal", ".", "thousands", "")))
            .resolveOptions("");
    CellParsers parsers = new CellParsers(defaults);
    ColumnTypeInference inference = new ColumnTypeInference(options.getDeclaredType(key), parsers);
    RecordBuffer row = new RecordBuffer();
    files.forEach(file -> inference.addCell(fillRow(row, texts.get(file.label())), 0, parsers));
    inference.finishInference(defaults, null);
    if (inference.ambiguity != null && Integer.bitCount(inference.candidateTypes) > 1) {
      if (inference.declaredType != null) {
        throw new SetwiseException(
            SqlState.INVALID_DATETIME_FORMAT,
            "partition key \""
                + key
                + "\" has the ambiguous value "
                + FileErrors.quoteValue(inference.ambiguity.value()));
      }
      inference.candidateTypes = CandidateTypes.TEXT;
    }
    List<FileSummary.FileField> fields = List.of(new FileSummary.FileField(key, 0, inference));
    FileSummary summary =
        new FileSummary(
            files.getFirst(),
            defaults,
            zone,
            null,
            fields,
            files.size(),
            List.of(key),
            Set.of(),
            List.of());
    CachedTable.TableVersion table = TextTableProfiler.of("", "", key, List.of(summary));
    ColumnProfile inferred = table.profile().columns().getFirst();
    ColumnProfile profile =
        ColumnProfile.of(key, inferred.type()).withDistinct(inferred.distinct());
    FileColumnReader reader =
        new FileColumnReader(
            summary, table.parts().getFirst().sources().getFirst(), profile.type(), parsers);
    ColumnVector vector = new RowBatch(List.of(profile.type()), 1).getColumn(0);
    Map<String, Object> values = new HashMap<>();
    texts.forEach((label, text) -> {
      try {
        reader.readValue(fillRow(row, text), vector, 0);
      } catch (SetwiseException e) {
        throw new SetwiseException(
            e.sqlState(),
            "partition key \"" + key + "\" of " + label + " is not a valid " + profile.type(),
            e);
      }
      Object value = vector.getObject(0);
      if (value != null) {
        values.put(label, value);
      }
    });
    return new PartitionColumn(profile, texts, values);
  }

  private static RecordBuffer fillRow(RecordBuffer row, @Nullable String text) {
    row.clearCells(1);
    if (text != null) {
      row.setCell(0, text, RecordBuffer.UNQUOTED);
    }
    return row;
  }
}
