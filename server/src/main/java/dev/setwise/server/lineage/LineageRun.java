package dev.setwise.server.lineage;

import dev.setwise.core.error.SqlState;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.mapping.BoundMappingStatement;
import dev.setwise.planner.mapping.LineageAnalyzer;
import dev.setwise.planner.mapping.LineageGraph;
import dev.setwise.planner.runlog.LogRedactor;
import dev.setwise.planner.text.ProductVersion;
import dev.setwise.spi.SetwiseException;
import io.openlineage.client.OpenLineage;
import io.openlineage.client.OpenLineage.RunEvent;
import io.openlineage.client.OpenLineage.RunEvent.EventType;
import io.openlineage.client.utils.DatasetIdentifier;
import io.openlineage.client.utils.UUIDUtils;
import java.net.URI;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One run of one mapping. Its last event has the lineage of the statements that it has executed.
 */
public final class LineageRun {
  private final OpenLineage factory =
      new OpenLineage(URI.create("urn:setwise:" + ProductVersion.TEXT));
  private final LineageEmitter emitter;
  private final DatasetResolver datasets;
  private final OpenLineage.Job job;
  private final UUID runId = UUIDUtils.generateNewUUID();
  private final LineageAnalyzer analyzer = new LineageAnalyzer();
  private final Set<String> tablesRead = new TreeSet<>();

  /** For each target and each of its columns, the qualified names of the source columns. */
  private final Map<String, Map<String, SortedSet<String>>> sourcesByTarget = new LinkedHashMap<>();

  LineageRun(LineageEmitter emitter, DatasetResolver datasets, String namespace, String jobName) {
    this.emitter = emitter;
    this.datasets = datasets;
    OpenLineage.JobTypeJobFacet jobType =
        factory
            .newJobTypeJobFacetBuilder()
            .processingType("BATCH")
            .integration("SETWISE")
            .jobType("JOB")
            .build();
    this.job =
        factory.newJob(namespace, jobName, factory.newJobFacetsBuilder().jobType(jobType).build());
  }

  void emitStart() {
    RunEvent event =
        factory.newRunEvent(
            getCurrentTime(),
            EventType.START,
            factory.newRun(runId, null),
            job,
            List.of(),
            List.of());
    emitter.emitEvent(() -> event);
  }

  private static ZonedDateTime getCurrentTime() {
    return ZonedDateTime.now(ZoneOffset.UTC);
  }

  public void addStatement(BoundMappingStatement statement) {
    List<LineageGraph.DataFlow> flows = new ArrayList<>();
    try {
      analyzer.analyzeStatement(statement, flows);
    } catch (RuntimeException e) {
      emitter.reportFailure("the lineage of " + statement.getTitle() + " cannot be traced");
    }
    statement.tables().stream()
        .map(TableReference::getQualifiedName)
        .filter(table -> flows.stream().noneMatch(flow -> flow.target().equals(table)))
        .forEach(tablesRead::add);
    for (LineageGraph.DataFlow flow : flows) {
      tablesRead.addAll(flow.tables());
      Map<String, SortedSet<String>> columns =
          sourcesByTarget.computeIfAbsent(flow.target(), _ -> new LinkedHashMap<>());
      flow.columns()
          .forEach((column, sources) ->
              columns.computeIfAbsent(column, _ -> new TreeSet<>()).addAll(sources));
    }
  }

  /** Emits COMPLETE or, if there is an {@code error}, FAIL or ABORT. */
  public void finishRun(@Nullable SetwiseException error) {
    ZonedDateTime time = getCurrentTime();
    OpenLineage.RunFacetsBuilder facets = factory.newRunFacetsBuilder();
    if (error != null) {
      // As in the run log, the message has no row values.
      String message = new LogRedactor(List.of()).redactError(error).getMessage();
      facets.errorMessage(
          factory.newErrorMessageRunFacet(message + " (" + error.sqlState() + ")", "SQL", null));
    }
    EventType type =
        error == null
            ? EventType.COMPLETE
            : error.hasState(SqlState.QUERY_CANCELED) ? EventType.ABORT : EventType.FAIL;
    emitter.emitEvent(() ->
        factory.newRunEvent(
            time, type, factory.newRun(runId, facets.build()), job, buildInputs(), buildOutputs()));
  }

  /** Returns the tables read. A target is among them only if it is the source of a column. */
  private List<OpenLineage.InputDataset> buildInputs() {
    Set<String> sourceTables =
        sourcesByTarget.values().stream()
            .flatMap(columns -> columns.values().stream())
            .flatMap(Set::stream)
            .map(this::findTable)
            .collect(Collectors.toSet());
    return tablesRead.stream()
        .filter(table -> !sourcesByTarget.containsKey(table) || sourceTables.contains(table))
        .flatMap(table -> datasets.resolveTable(table).stream())
        .map(dataset ->
            factory.newInputDataset(dataset.getNamespace(), dataset.getName(), null, null))
        .toList();
  }

  private List<OpenLineage.OutputDataset> buildOutputs() {
    List<OpenLineage.OutputDataset> outputs = new ArrayList<>();
    sourcesByTarget.forEach((target, columns) -> {
      var fields = factory.newColumnLineageDatasetFacetFieldsBuilder();
      columns.forEach((column, sources) ->
          fields.put(
              column,
              factory
                  .newColumnLineageDatasetFacetFieldsAdditionalBuilder()
                  .inputFields(sources.stream().flatMap(this::buildInputFields).toList())
                  .build()));
      OpenLineage.DatasetFacets facets =
          factory
              .newDatasetFacetsBuilder()
              .columnLineage(factory.newColumnLineageDatasetFacet(fields.build(), null))
              .build();
      for (DatasetIdentifier dataset : datasets.resolveTable(target)) {
        outputs.add(
            factory.newOutputDataset(dataset.getNamespace(), dataset.getName(), facets, null));
      }
    });
    return outputs;
  }

  private Stream<OpenLineage.InputField> buildInputFields(String qualifiedColumn) {
    String table = findTable(qualifiedColumn);
    return datasets.resolveTable(table).stream()
        .map(dataset ->
            factory.newInputField(
                dataset.getNamespace(),
                dataset.getName(),
                qualifiedColumn.substring(table.length() + 1),
                null));
  }

  /** Returns the table of {@code qualifiedColumn}, or "". Either name may contain a dot. */
  private String findTable(String qualifiedColumn) {
    for (int dotIndex = qualifiedColumn.lastIndexOf('.');
        dotIndex > 0;
        dotIndex = qualifiedColumn.lastIndexOf('.', dotIndex - 1)) {
      String table = qualifiedColumn.substring(0, dotIndex);
      if (tablesRead.contains(table) || sourcesByTarget.containsKey(table)) {
        return table;
      }
    }
    return "";
  }
}
