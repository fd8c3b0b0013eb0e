package dev.setwise.planner.snapshot;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.InjectableValues;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

/**
 * Serializes a snapshot as JSON in a deterministic order, so that it can be kept in version
 * control.
 */
public final class SnapshotFile {

  @JsonIgnoreProperties(ignoreUnknown = true)
  private record FormatHeader(@JsonProperty("format") int format) {}

  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(
              SerializationFeature.INDENT_OUTPUT, SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .enable(
              DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS,
              DeserializationFeature.USE_LONG_FOR_INTS)
          .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
          // The values of the optional properties where a file omits them.
          .injectableValues(new InjectableValues.Std(Map.of("dialect", "", "views", Map.of())))
          // Only record components are serialized, so adding a method does not change the format.
          .visibility(PropertyAccessor.GETTER, JsonAutoDetect.Visibility.NONE)
          .visibility(PropertyAccessor.IS_GETTER, JsonAutoDetect.Visibility.NONE)
          .build();

  private SnapshotFile() {}

  public static String toJson(ContextSnapshot snapshot) throws IOException {
    return JSON.writeValueAsString(snapshot) + "\n";
  }

  public static ContextSnapshot readSnapshot(Path file) {
    try {
      byte[] content = Files.readAllBytes(file);
      FormatHeader header = JSON.readValue(content, FormatHeader.class);
      int format = header == null ? 0 : header.format();
      if (format < 1 || format > ContextSnapshot.FORMAT_VERSION) {
        throw new SetwiseException(
                SqlState.CONFIG_FILE_ERROR,
                file
                    + " has format "
                    + format
                    + ", but the supported formats are 1 to "
                    + ContextSnapshot.FORMAT_VERSION)
            .withHint("Recreate the snapshot with: setwise snapshot");
      }
      return JSON.readValue(content, ContextSnapshot.class);
    } catch (JsonProcessingException e) {
      JsonLocation location = Objects.requireNonNullElse(e.getLocation(), JsonLocation.NA);
      throw new SetwiseException(
              SqlState.CONFIG_FILE_ERROR,
              "invalid snapshot file " + file + ": " + e.getOriginalMessage(),
              e)
          .withPosition(
              new SourcePosition(
                  file.toString(), location.getLineNr(), location.getColumnNr(), 1, ""));
    } catch (IOException e) {
      throw new SetwiseException(SqlState.UNDEFINED_FILE, "cannot read the snapshot " + file, e);
    }
  }
}
