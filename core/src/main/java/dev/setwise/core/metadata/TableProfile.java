package dev.setwise.core.metadata;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The metadata and statistics of a table. Statistics affect performance, never results.
 *
 * @param site the site that reads the table
 * @param reference the quoted name in that site's SQL; for a directory, an opaque handle
 * @param textFile whether each column can also be read {@linkplain ColumnProfile#toTextColumn as
 *     text}
 * @param parts the values of the hidden {@code _file} column that a scan reads; otherwise empty
 * @param filter the filter that a scan passes to the site; null if the site accepts none
 */
public record TableProfile(
    @JsonProperty("site") String site,
    @JsonProperty("schema") String schema,
    @JsonProperty("name") String name,
    @JsonProperty("reference") String reference,
    @JsonProperty("columns") List<ColumnProfile> columns,
    @JsonProperty("rows") double rows,
    @JsonProperty("indexes") List<IndexProfile> indexes,
    @JsonProperty("textFile") boolean textFile,
    @JsonProperty("parts") List<String> parts,
    @JsonIgnore @Nullable ScanFilter filter) {

  public static final String FILE_COLUMN = "_file";

  /** Creates the profile of a table that accepts no {@link ScanFilter}. */
  @JsonCreator
  public TableProfile(
      @JsonProperty("site") String site,
      @JsonProperty("schema") String schema,
      @JsonProperty("name") String name,
      @JsonProperty("reference") String reference,
      @JsonProperty("columns") List<ColumnProfile> columns,
      @JsonProperty("rows") double rows,
      @JsonProperty("indexes") List<IndexProfile> indexes,
      @JsonProperty("textFile") boolean textFile,
      @JsonProperty("parts") List<String> parts) {
    this(site, schema, name, reference, columns, rows, indexes, textFile, parts, null);
  }

  /**
   * Returns the profile of a work table, which Setwise creates for one execution. Its columns are
   * named c0, c1 and so on.
   */
  public static TableProfile ofWorkTable(
      String site, String name, String reference, List<DataType> types) {
    List<ColumnProfile> columns = new ArrayList<>();
    for (DataType type : types) {
      columns.add(ColumnProfile.of("c" + columns.size(), type));
    }
    return new TableProfile(site, "", name, reference, columns, 0, List.of(), false, List.of());
  }

  public boolean isWorkTable() {
    return schema.isEmpty();
  }

  public TableProfile withContents(List<ColumnProfile> newColumns, double newRowCount) {
    return new TableProfile(
        site, schema, name, reference, newColumns, newRowCount, indexes, textFile, parts, filter);
  }

  public TableProfile withReference(String newReference) {
    return new TableProfile(
        site, schema, name, newReference, columns, rows, indexes, textFile, parts, filter);
  }

  public TableProfile withFilter(ScanFilter newFilter) {
    return new TableProfile(
        site, schema, name, reference, columns, rows, indexes, textFile, parts, newFilter);
  }

  public TableProfile withParts(List<String> retainedParts) {
    double remainingRowCount = rows * retainedParts.size() / Math.max(parts.size(), 1);
    return new TableProfile(
        site,
        schema,
        name,
        reference,
        columns,
        remainingRowCount,
        indexes,
        textFile,
        retainedParts,
        filter);
  }
}
