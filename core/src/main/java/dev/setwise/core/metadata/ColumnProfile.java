package dev.setwise.core.metadata;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The metadata and statistics of a stored column.
 *
 * @param nullable false only if the site enforces NOT NULL
 * @param hidden whether {@code SELECT *} omits it
 * @param distinct the estimated number of distinct values; 0 if unknown
 * @param nullShare the estimated fraction of NULLs
 * @param width the average size in bytes
 * @param low the minimum value as a {@link ColumnVector} packs it (a decimal by its value), or NaN
 * @param high the maximum value, in the same form
 * @param traits adapter-specific properties, such as the declared type and collation
 * @param distribution the common values and histogram; null if unknown. It is never serialized
 */
public record ColumnProfile(
    @JsonProperty("name") String name,
    @JsonProperty("type") DataType type,
    @JsonProperty("nullable") boolean nullable,
    @JsonProperty("hidden") boolean hidden,
    @JsonProperty("distinct") double distinct,
    @JsonProperty("nullShare") double nullShare,
    @JsonProperty("width") double width,
    @JsonProperty("low") double low,
    @JsonProperty("high") double high,
    @JsonProperty("traits") Map<String, String> traits,
    @JsonIgnore @Nullable ValueDistribution distribution) {

  /** The trait of the columns of a table whose row count its site greatly overestimates. */
  public static final String OVERSTATED = "overstated";

  /** The trait of a column of which an index stores only the first characters or bytes. */
  public static final String PREFIX_INDEXED = "prefix_indexed";

  /**
   * The trait of the first column of a large table that can be read by page range: its page count.
   */
  public static final String PAGE_COUNT = "page_count";

  /** Accompanies {@link #PAGE_COUNT}: how many processes the site's own scan can run at once. */
  public static final String SCAN_PROCESS_COUNT = "scan_process_count";

  /**
   * The trait of a column of JSON files, which can also be read {@linkplain #toJsonColumn as JSON}.
   */
  public static final String JSON_SOURCE = "json_source";

  /** The trait of a column of JSON files in which at least one value is a JSON string. */
  public static final String JSON_STRINGS = "json_strings";

  /** The trait of the result of {@link #toJsonColumn}. */
  public static final String JSON_ENCODED = "json_encoded";

  /** Creates the profile of a column whose {@link ValueDistribution} is unknown. */
  @JsonCreator
  public ColumnProfile(
      @JsonProperty("name") String name,
      @JsonProperty("type") DataType type,
      @JsonProperty("nullable") boolean nullable,
      @JsonProperty("hidden") boolean hidden,
      @JsonProperty("distinct") double distinct,
      @JsonProperty("nullShare") double nullShare,
      @JsonProperty("width") double width,
      @JsonProperty("low") double low,
      @JsonProperty("high") double high,
      @JsonProperty("traits") Map<String, String> traits) {
    this(name, type, nullable, hidden, distinct, nullShare, width, low, high, traits, null);
  }

  /** Returns a nullable column with no statistics. */
  public static ColumnProfile of(String name, DataType type) {
    return new ColumnProfile(
        name, type, true, false, 0, 0, type.estimateWidth(), Double.NaN, Double.NaN, Map.of());
  }

  /** Returns this column with other statistics, and without its distribution. */
  public ColumnProfile withStatistics(
      double distinctCount, double nullFraction, double minValue, double maxValue) {
    return new ColumnProfile(
        name,
        type,
        nullable,
        hidden,
        distinctCount,
        nullFraction,
        width,
        minValue,
        maxValue,
        traits);
  }

  public ColumnProfile withDistinct(double distinctCount) {
    return new ColumnProfile(
        name,
        type,
        nullable,
        hidden,
        distinctCount,
        nullShare,
        width,
        low,
        high,
        traits,
        distribution);
  }

  /** Whether it stores JSON. SQLite and some JDBC drivers show that only by the declared type. */
  public boolean storesJson() {
    return Stream.of(type.name(), traits.getOrDefault("declared", ""))
        .anyMatch(
            typeName -> typeName.equalsIgnoreCase("json") || typeName.equalsIgnoreCase("jsonb"));
  }

  /** Returns this column of JSON files, read as JSON text: a string keeps its quotes. */
  public ColumnProfile toJsonColumn() {
    return toHiddenTextColumn(Map.of(JSON_ENCODED, "true"));
  }

  /** Returns this column of a text file, read as the file's raw text. */
  public ColumnProfile toTextColumn() {
    return toHiddenTextColumn(traits);
  }

  private ColumnProfile toHiddenTextColumn(Map<String, String> newTraits) {
    return new ColumnProfile(
        name,
        DataType.TEXT,
        true,
        true,
        distinct,
        nullShare,
        width,
        Double.NaN,
        Double.NaN,
        newTraits);
  }
}
