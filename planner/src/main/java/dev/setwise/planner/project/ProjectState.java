package dev.setwise.planner.project;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.hash.Hashing;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.runlog.RunParameters;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The stored state of a directory's last run in one context. The run log, which is synced before
 * each commit, has the outcome of each mapping.
 *
 * @param precedingRunId the run log's last id before this run; the later ids belong to it
 * @param parameters the values of {@code -p}; the file has only the names of the secret ones
 * @param missingSecretNames the secret parameters that a state read from its file has no value for
 * @param isFinished false from the start of the run until each mapping has ended or is skipped
 */
record ProjectState(
    long precedingRunId,
    Instant clock,
    Map<String, String> parameters,
    List<String> missingSecretNames,
    List<String> selectors,
    boolean createMissing,
    boolean isFinished) {
  private static final int FORMAT_VERSION = 1;

  static Path resolveFile(Path stateDirectory, String directoryKey, String context) {
    String hash =
        Hashing.sha256()
            .hashString(context + "\n" + directoryKey, StandardCharsets.UTF_8)
            .toString();
    return stateDirectory.resolve("projects").resolve(hash.substring(0, 32) + ".json");
  }

  /** Returns the state in {@code file}, or null if the file does not exist. */
  static @Nullable ProjectState readFile(Path file) {
    if (!Files.exists(file)) {
      return null;
    }
    String problem;
    try {
      JsonNode root = new ObjectMapper().readTree(Files.readString(file));
      int version = root.required("format_version").asInt();
      if (version == FORMAT_VERSION) {
        Map<String, String> parameters = new LinkedHashMap<>();
        root.required("parameters")
            .properties()
            .forEach(entry -> parameters.put(entry.getKey(), entry.getValue().asText()));
        return new ProjectState(
            root.required("preceding_run_id").asLong(),
            Instant.parse(root.required("clock").asText()),
            parameters,
            root.path("secret_parameters").valueStream().map(JsonNode::asText).toList(),
            root.required("selectors").valueStream().map(JsonNode::asText).toList(),
            root.required("create").asBoolean(),
            root.required("finished").asBoolean());
      }
      problem = " has format " + version + ", but the supported format is " + FORMAT_VERSION;
    } catch (JsonProcessingException | IllegalArgumentException | DateTimeParseException e) {
      problem = " is not a valid project state file";
    } catch (IOException e) {
      throw IoErrors.translateException("read", file, e);
    }
    throw new SetwiseException(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, file + problem)
        .withHint("Use --restart to run every mapping again.");
  }

  /** Replaces {@code file} atomically. The caller holds the project's lock. */
  void writeFile(Path file) {
    ObjectNode root =
        new ObjectMapper()
            .createObjectNode()
            .put("format_version", FORMAT_VERSION)
            .put("preceding_run_id", precedingRunId)
            .put("clock", clock.toString())
            .put("create", createMissing)
            .put("finished", isFinished);
    removeSecrets(parameters).forEach(root.putObject("parameters")::put);
    listSecretNames(parameters).forEach(root.putArray("secret_parameters")::add);
    selectors.forEach(root.putArray("selectors")::add);
    Path temporaryFile = file.resolveSibling(file.getFileName() + ".partial");
    try {
      Files.createDirectories(Objects.requireNonNull(file.getParent()));
      Files.writeString(
          temporaryFile,
          root.toPrettyString(),
          StandardOpenOption.CREATE,
          StandardOpenOption.TRUNCATE_EXISTING,
          StandardOpenOption.SYNC);
      Files.move(temporaryFile, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw IoErrors.translateException("write", file, e);
    }
  }

  private static List<String> listSecretNames(Map<String, String> values) {
    return RunParameters.of(Map.of(), values).suppliedSecretNames();
  }

  private static Map<String, String> removeSecrets(Map<String, String> values) {
    Map<String, String> storedValues = new LinkedHashMap<>(values);
    listSecretNames(values).forEach(storedValues::remove);
    return storedValues;
  }

  /** Returns whether this stored run had {@code values}. A secret may have any value. */
  boolean hasParameters(Map<String, String> values) {
    return parameters.equals(removeSecrets(values))
        && missingSecretNames.equals(listSecretNames(values));
  }

  /** Returns the stored parameters overridden by {@code values}, which must have every secret. */
  Map<String, String> restoreParameters(Map<String, String> values) {
    for (String name : missingSecretNames) {
      if (!values.containsKey(name)) {
        throw new SetwiseException(
                SqlState.UNDEFINED_PARAMETER,
                "the last run used the secret parameter :" + name + ", whose value is not stored")
            .withHint("Add -p " + name + "=VALUE.");
      }
    }
    Map<String, String> restoredValues = new LinkedHashMap<>(parameters);
    restoredValues.putAll(values);
    return restoredValues;
  }

  ProjectState markFinished() {
    return new ProjectState(
        precedingRunId, clock, parameters, missingSecretNames, selectors, createMissing, true);
  }
}
