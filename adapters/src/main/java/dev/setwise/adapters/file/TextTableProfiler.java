package dev.setwise.adapters.file;

import dev.setwise.adapters.file.PartitionColumns.PartitionColumn;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Derives a table's columns, and each file's format for them, from the type inference results of
 * all its files.
 */
final class TextTableProfiler {
  private static final int PACKED_DIGITS = 18;

  /** One file, with the source of each of the table's columns. */
  record FileBinding(FileSummary summary, List<ColumnSource> sources) {}

  /**
   * The field and format of a column in one file.
   *
   * @param candidateTypes one {@link CandidateTypes} bit, or several if the file's format is
   *     ambiguous
   */
  record ColumnSource(FileSummary.FileField field, int candidateTypes) {
    boolean isAmbiguous() {
      return field.inference().ambiguity != null && Integer.bitCount(candidateTypes) > 1;
    }
  }

  private TextTableProfiler() {}

  static CachedTable.TableVersion of(
      String site, String schema, String name, List<FileSummary> summaries) {
    return of(site, schema, name, summaries, List.of());
  }

  static CachedTable.TableVersion of(
      String site,
      String schema,
      String name,
      List<FileSummary> summaries,
      List<PartitionColumn> partitionColumns) {
    // An empty file has no column information.
    List<FileSummary> files = new ArrayList<>(summaries);
    files.removeIf(file ->
        file.fields().isEmpty() && file.rowCount() == 0 && file.file().mask().ranges().isEmpty());
    if (files.stream().allMatch(file -> file.fields().isEmpty() && file.rowCount() == 0)) {
      throw new SetwiseException(
              FileErrors.BAD_FORMAT, summaries.get(0).file().name() + " is empty")
          .withHint("Declare the file's columns with the file option columns.");
    }
    List<String> names = new ArrayList<>();
    for (FileSummary file : files) {
      names.addAll(ColumnNames.findUnmatchedNames(names, file.getColumnNames()));
    }
    List<int[]> fieldIndexes = new ArrayList<>();
    List<FileBinding> parts = new ArrayList<>();
    List<String> labels = new ArrayList<>();
    long rowCount = 0;
    for (FileSummary file : files) {
      fieldIndexes.add(ColumnNames.findIndexes(names, file.getColumnNames()));
      parts.add(new FileBinding(file, new ArrayList<>()));
      labels.add(file.file().label());
      rowCount += file.rowCount();
    }
    List<ColumnProfile> columns = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      List<FileSummary.FileField> fields = new ArrayList<>();
      for (int file = 0; file < files.size(); file++) {
        FileSummary summary = files.get(file);
        int index = fieldIndexes.get(file)[i];
        fields.add(
            index < 0 ? summary.createMissingField(names.get(i)) : summary.fields().get(index));
      }
      columns.add(profileColumn(names.get(i), fields, parts, rowCount));
    }
    partitionColumns.forEach(column -> columns.add(column.profile()));
    columns.add(ColumnNames.createFileColumn(files.size()));
    return new CachedTable.TableVersion(
        new TableProfile(
            site, schema, name, name, List.copyOf(columns), rowCount, List.of(), true, labels),
        parts,
        partitionColumns,
        Map.of());
  }

  /** Returns the profile of column {@code name}, and adds its source to each of {@code parts}. */
  private static ColumnProfile profileColumn(
      String name, List<FileSummary.FileField> fields, List<FileBinding> parts, long rowCount) {
    DataType declaredType = findDeclaredType(name, fields, parts);
    int typeFamily =
        declaredType != null ? CandidateTypes.of(declaredType) : findCommonTypeFamily(fields);
    int commonFormats = typeFamily;
    for (FileSummary.FileField field : fields) {
      commonFormats &= field.inference().candidateTypes;
    }
    ColumnTypeInference.ValueRange range = new ColumnTypeInference.ValueRange();
    double valueCount = 0;
    double characterCount = 0;
    double distinctCount = 0;
    for (int i = 0; i < fields.size(); i++) {
      ColumnTypeInference inference = fields.get(i).inference();
      int candidateTypes =
          chooseFormat(inference, typeFamily, commonFormats, parts.get(i).summary());
      parts.get(i).sources().add(new ColumnSource(fields.get(i), candidateTypes));
      range.addCell(inference.getRange(Integer.lowestOneBit(candidateTypes)));
      valueCount +=
          (double)
              (typeFamily == CandidateTypes.TEXT
                  ? inference.nonNullCount
                  : inference.nonBlankCount);
      characterCount += (double) inference.characterCount;
      // Values that are nearly unique within a file are assumed to be distinct across files too.
      boolean nearlyUnique = inference.distinctCount > 0.9 * (double) inference.nonNullCount;
      distinctCount =
          nearlyUnique
              ? distinctCount + inference.distinctCount
              : Math.max(distinctCount, inference.distinctCount);
    }
    DataType type = declaredType != null ? declaredType : inferType(typeFamily, range, fields);
    long nestedCount = fields.stream().mapToLong(field -> field.inference().nestedCount).sum();
    if (declaredType == null && nestedCount > 0 && nestedCount == (long) valueCount) {
      type = JsonTypes.ofNestedText("jsonb");
    }
    boolean hasRange = range.min <= range.max && !type.kind().isFloat();
    double unit =
        typeFamily == CandidateTypes.DATE && type.kind() != TypeKind.DATE
            ? DateTimeParser.MICROS_PER_DAY
            : 1;
    Map<String, String> traits = new HashMap<>();
    if (declaredType != null) {
      traits.put(FileOutput.DECLARED_TYPE, declaredType.toString());
    }
    if (parts.stream().anyMatch(part -> part.summary().layout() == null)) {
      traits.put(ColumnProfile.JSON_SOURCE, "true");
      if (fields.stream().anyMatch(field -> field.inference().stringCount > 0)) {
        traits.put(ColumnProfile.JSON_STRINGS, "true");
      }
    }
    return new ColumnProfile(
        name,
        type,
        true,
        false,
        distinctCount,
        rowCount == 0 ? 0 : 1 - valueCount / (double) rowCount,
        typeFamily == CandidateTypes.TEXT && valueCount > 0
            ? characterCount / valueCount
            : type.estimateWidth(),
        hasRange ? range.min * unit : Double.NaN,
        hasRange ? (range.max + (unit > 1 ? 1 : 0)) * unit : Double.NaN,
        Map.copyOf(traits));
  }

  private static @Nullable DataType findDeclaredType(
      String name, List<FileSummary.FileField> fields, List<FileBinding> parts) {
    DataType declaredType = null;
    for (int i = 0; i < fields.size(); i++) {
      DataType fileType = fields.get(i).inference().declaredType;
      if (declaredType != null && fileType != null && !fileType.equals(declaredType)) {
        throw new SetwiseException(
            SqlState.DATATYPE_MISMATCH,
            ("the file option columns makes \"" + name + "\" " + fileType)
                + (" in " + parts.get(i).summary().file().name() + ", and " + declaredType)
                + " in the files before it");
      }
      declaredType = fileType != null ? fileType : declaredType;
    }
    return declaredType;
  }

  /** Returns the type family that is valid in every file that has values. */
  private static int findCommonTypeFamily(List<FileSummary.FileField> fields) {
    int commonTypes = CandidateTypes.ANY;
    for (FileSummary.FileField field : fields) {
      int fileCandidates = field.inference().candidateTypes;
      if (field.inference().nonBlankCount > 0) {
        commonTypes &=
            CandidateTypes.getTypeFamily(fileCandidates)
                | CandidateTypes.getTypeFamily(fileCandidates & CandidateTypes.NUMBER);
      }
    }
    return commonTypes == CandidateTypes.ANY
        ? CandidateTypes.TEXT
        : CandidateTypes.getTypeFamily(commonTypes);
  }

  /**
   * Returns the column's format in {@code file}. An ambiguity is resolved from the table's other
   * files, or from the file's other columns.
   */
  private static int chooseFormat(
      ColumnTypeInference inference, int typeFamily, int commonFormats, FileSummary file) {
    int columnFormats = inference.candidateTypes & typeFamily;
    if (columnFormats == 0) {
      return Integer.lowestOneBit(new CellParsers(file.options()).allowedTypes & typeFamily);
    }
    if (inference.ambiguity == null || Integer.bitCount(columnFormats) == 1) {
      return Integer.lowestOneBit(columnFormats);
    }
    int siblingFormats = 0;
    for (FileSummary.FileField field : file.fields()) {
      int fieldFormats = field.inference().candidateTypes & typeFamily;
      siblingFormats |= Integer.bitCount(fieldFormats) == 1 ? fieldFormats : 0;
    }
    int impliedFormats =
        (Integer.bitCount(commonFormats) == 1 ? commonFormats : siblingFormats) & columnFormats;
    boolean semicolonDelimited = file.layout() != null && file.layout().hasSemicolons();
    if (typeFamily == CandidateTypes.NUMBER && !semicolonDelimited && !inference.hasComma) {
      return (impliedFormats & CandidateTypes.DECIMAL_COMMA) == 0
          ? CandidateTypes.DECIMAL_POINT
          : columnFormats;
    }
    if (typeFamily == CandidateTypes.NUMBER && semicolonDelimited && impliedFormats == 0) {
      return inference.hasDot ? columnFormats : CandidateTypes.DECIMAL_COMMA;
    }
    return Integer.bitCount(impliedFormats) == 1 ? impliedFormats : columnFormats;
  }

  private static DataType inferType(
      int typeFamily, ColumnTypeInference.ValueRange range, List<FileSummary.FileField> fields) {
    boolean hasNonFinite = false;
    boolean hasTime = false;
    boolean hasOffset = false;
    for (FileSummary.FileField field : fields) {
      hasNonFinite |= field.inference().hasNonFinite;
      hasTime |= field.inference().hasTime;
      hasOffset |= field.inference().hasOffset;
    }
    return switch (typeFamily) {
      case CandidateTypes.BOOLEAN -> DataType.BOOLEAN;
      case CandidateTypes.TIME -> DataType.TIME;
      case CandidateTypes.DATE ->
          hasOffset ? DataType.TIMESTAMPTZ : hasTime ? DataType.TIMESTAMP : DataType.DATE;
      case CandidateTypes.NUMBER -> hasNonFinite ? DataType.DOUBLE : inferExactNumericType(range);
      default -> DataType.TEXT;
    };
  }

  /**
   * Returns a type that is wider than {@code range} requires, so that later files infer the same
   * type.
   */
  private static DataType inferExactNumericType(ColumnTypeInference.ValueRange range) {
    if (range.scale == 0 && !range.exceedsLong) {
      return DataType.BIGINT;
    }
    int digits = range.integerDigits + range.scale;
    return DataType.ofDecimal(
        digits <= PACKED_DIGITS ? PACKED_DIGITS : Math.max(digits, DataType.MAX_DECIMAL_DIGITS),
        range.scale);
  }
}
