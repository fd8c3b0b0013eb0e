package dev.setwise.planner.newfiles;

import dev.setwise.core.type.DataType;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/**
 * A complete file with its checksum.
 *
 * @param version the attributes by which a later run recognizes the file without reading it
 */
public record NewFile(FileState state, String version, String checksum) {
  /** The names of the fields of the loop variable. */
  public static final List<String> FIELD_NAMES = List.of("name", "size", "modified");

  public static final List<DataType> FIELD_TYPES =
      List.of(DataType.TEXT, DataType.BIGINT, DataType.TIMESTAMPTZ);

  public String getName() {
    return state.name();
  }

  Instant getModifiedTime() {
    return state.modifiedTime().truncatedTo(ChronoUnit.MICROS);
  }

  /** Returns the values of {@link #FIELD_NAMES}. */
  public List<Object> getFieldValues() {
    return List.of(getName(), state.size(), getModifiedTime());
  }
}
