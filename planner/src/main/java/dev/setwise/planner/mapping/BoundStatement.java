package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Values;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.ddl.BoundDdl;
import dev.setwise.planner.dml.BoundDml;
import dev.setwise.planner.dml.BoundInsert;
import dev.setwise.planner.dml.BoundInsertAll;
import dev.setwise.planner.dml.BoundModification;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.load.BoundLoad;
import dev.setwise.planner.load.BoundRejectClause;
import dev.setwise.planner.load.LoadDescriber;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SiteProfile;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a statement computes or writes, as immutable data. Execution, validation, EXPLAIN, lineage,
 * lint and {@code check} each switch over it.
 */
public sealed interface BoundStatement {
  /** A statement that evaluates one query, and writes nothing. */
  sealed interface Read extends BoundStatement {
    Query query();
  }

  /** A statement that changes rows or tables. */
  sealed interface Write extends BoundStatement {}

  record Select(Query query) implements Read {}

  /** Assigns the single value of {@code query} to {@code variable}. */
  record Let(String variable, Query query) implements Read {}

  /** A loop over the rows of {@code query}. Its body is bound in each iteration. */
  record ForEach(String variable, Query query) implements Read {}

  /** An ASSERT. {@code query} returns its condition, and {@code samples} what violates it. */
  record Assertion(String name, Query query, List<Query> samples, boolean warnsOnly)
      implements Read {}

  /** An INSERT. VALUES has one insert for each run of rows with the same DEFAULT columns. */
  record Insert(List<BoundInsert> inserts) implements Write {}

  /** INSERT ALL, or INSERT FIRST if {@code first}. */
  record InsertAll(boolean first, BoundInsertAll insertAll) implements Write {}

  /** UPDATE, DELETE or MERGE. */
  record Dml(BoundDml dml) implements Write {}

  /** A write with ON CONFLICT or RETURNING, or a statement whose WITH clause has writes. */
  record Modification(BoundModification modification) implements Write {}

  record Truncate(List<TargetTable> targets) implements Write {}

  record Load(BoundLoad load, @Nullable BoundRejectClause rejects) implements Write {}

  record Copy(BoundInsert insert) implements Write {}

  /** CREATE TABLE AS. A {@link TargetSetup} describes the table, and {@code insert} fills it. */
  record CreateTable(BoundInsert insert) implements Write {}

  record CreateTempTable(String name, Query query) implements Write {}

  /** CREATE TABLE IF NOT EXISTS of a table that exists. */
  record SkippedCreateTable(String label, boolean temporary) implements Write {}

  /** Any other DDL but CREATE TEMP VIEW, or a CALL or EXECUTE AT. */
  record Ddl(BoundDdl ddl) implements Write {}

  record CreateTempView(View view) implements Write {}

  /** Returns a short description, such as "INSERT INTO dm.sales". */
  default String getTitle() {
    return switch (this) {
      case Select _ -> "SELECT";
      case Assertion assertion -> "ASSERT " + assertion.name();
      case Let(String variable, _) -> "LET " + variable;
      case ForEach(String variable, _) -> "FOR EACH " + variable;
      case Insert(var inserts) -> "INSERT INTO " + inserts.getFirst().writeInput().target();
      case InsertAll(boolean first, var insertAll) ->
          insertAll.getWriteInputs().stream()
              .map(WriteInput::target)
              .distinct()
              .collect(
                  Collectors.joining(", ", first ? "INSERT FIRST INTO " : "INSERT ALL INTO ", ""));
      case Modification(var modification) -> modification.getTitle();
      case Dml(var dml) -> dml.commandName() + " " + dml.operation().target().label();
      case Truncate(var targets) ->
          targets.stream()
              .map(TargetTable::label)
              .collect(Collectors.joining(", ", "TRUNCATE ", ""));
      case Load(var load, _) -> "LOAD " + load.target().label() + " " + load.mode();
      case Copy(var insert) -> "COPY TO " + insert.writeInput().target();
      case CreateTable(var insert) -> "CREATE TABLE " + insert.writeInput().target();
      case CreateTempTable(String name, _) -> "CREATE TEMP TABLE " + name;
      case SkippedCreateTable(String label, boolean temporary) ->
          (temporary ? "CREATE TEMP TABLE " : "CREATE TABLE ") + label;
      case Ddl(BoundDdl ddl) -> ddl.title();
      case CreateTempView(View view) -> "CREATE TEMP VIEW " + view.name();
    };
  }

  /** Returns the rows that the statement writes to each target. */
  default List<WriteInput> buildWriteInputs() {
    return switch (this) {
      case Read _, SkippedCreateTable _, Ddl _, CreateTempView _ -> List.of();
      case Insert(var inserts) -> inserts.stream().map(BoundInsert::writeInput).toList();
      case InsertAll(_, var insertAll) -> insertAll.getWriteInputs();
      case Modification(var modification) -> modification.getWriteInputs();
      case Dml(var dml) -> dml.writeInputs();
      case Truncate(var targets) ->
          targets.stream()
              .map(target ->
                  WriteInput.of(
                      target,
                      Values.createSingleRow(),
                      Map.of(),
                      Set.of(Command.MergeAction.DELETE)))
              .toList();
      case Load(var load, var rejects) -> LoadDescriber.buildWriteInputs(load, rejects);
      case Copy(var insert) -> List.of(insert.writeInput());
      case CreateTable(var insert) -> List.of(insert.writeInput());
      case CreateTempTable(String name, Query query) ->
          List.of(WriteInput.of(name, SiteProfile.STAGING, query));
    };
  }
}
