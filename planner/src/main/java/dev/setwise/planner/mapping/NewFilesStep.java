package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.newfiles.DropDirectory;
import dev.setwise.planner.newfiles.LedgerScope;
import dev.setwise.planner.newfiles.NewFile;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.NewFilesClause;
import dev.setwise.planner.runlog.RunLogWriter;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@code FOR EACH ... IN NEW FILES} whose body is checked.
 *
 * @param fileSteps the statements for each file, without {@code commitStep}
 * @param commitStep the COMMIT that ends the body, or null
 * @param followingSteps the statements after the loop, at its level
 */
record NewFilesStep(
    MappingStep step,
    Command.ForEach loop,
    NewFilesClause clause,
    List<MappingStep> fileSteps,
    @Nullable MappingStep commitStep,
    List<MappingStep> followingSteps) {

  static boolean isNewFilesLoop(MappingStep step) {
    return step.getCommand() instanceof Command.ForEach loop && loop.newFiles() != null;
  }

  static NewFilesStep of(MappingStep step, List<MappingStep> followingSteps) {
    Command.ForEach loop = (Command.ForEach) Objects.requireNonNull(step.getCommand());
    List<MappingStep> body = step.body();
    boolean commits =
        !body.isEmpty() && body.getLast().getCommand() == Command.TransactionControl.COMMIT;
    List<MappingStep> fileSteps = commits ? body.subList(0, body.size() - 1) : body;
    for (MappingStep inner : new ParsedMapping("", fileSteps).getAllSteps()) {
      if (inner.getCommand() instanceof Command.TransactionControl control) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                control + " within a NEW FILES loop would separate a file's rows from its record")
            .withPosition(inner.getPosition())
            .withHint("To commit each file, write COMMIT as the last statement before END FOR.");
      } else if (isNewFilesLoop(inner)) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED, "NEW FILES loops cannot be nested")
            .withPosition(inner.getPosition())
            .withHint("Write one loop after the other.");
      }
    }
    return new NewFilesStep(
        step,
        loop,
        Objects.requireNonNull(loop.newFiles()),
        fileSteps,
        commits ? body.getLast() : null,
        followingSteps);
  }

  /**
   * Returns whether a new run of {@code mapping} repeats no write of the run that {@code recovery}
   * describes: only NEW FILES loops write, and the last commit was of one database.
   */
  static boolean canRestart(ParsedMapping mapping, CommitRecovery recovery, Context context) {
    List<String> servers =
        Stream.of(RunLogWriter.CommitState.values())
            .flatMap(state -> recovery.getServers(state).stream())
            .toList();
    return servers.size() == 1
        && !context.getSite(servers.getFirst()).getProfile().isFileSite()
        && mapping.steps().stream().anyMatch(NewFilesStep::isNewFilesLoop)
        && new ParsedMapping(
                "", mapping.steps().stream().filter(step -> !isNewFilesLoop(step)).toList())
            .getAllSteps().stream().noneMatch(SessionExecutor::isWriteStatement);
  }

  DropDirectory resolveDirectory(SessionState sessionState) {
    return new DropDirectory(clause, new TableResolver(sessionState.context));
  }

  LedgerScope resolveScope(DropDirectory directory, SessionState sessionState) {
    return LedgerScope.of(
        directory,
        sessionState.getTargetResolver(),
        listCommands(fileSteps).toList(),
        listCommands(followingSteps)
            .takeWhile(command -> !(command instanceof Command.TransactionControl))
            .toList());
  }

  private static Stream<Command> listCommands(List<MappingStep> steps) {
    return new ParsedMapping("", steps)
        .getAllSteps().stream().map(MappingStep::getCommand).filter(Objects::nonNull);
  }

  /** Binds the loop variable to {@code values}, those of {@link NewFile#FIELD_NAMES}. */
  void bindVariable(SessionState sessionState, List<? extends @Nullable Object> values) {
    String variable = loop.variable().getSimple();
    for (int i = 0; i < values.size(); i++) {
      sessionState.variables.put(
          variable + "." + NewFile.FIELD_NAMES.get(i),
          new Literal(NewFile.FIELD_TYPES.get(i), values.get(i)));
    }
    sessionState.variables.put(variable, new Literal(DataType.TEXT, values.getFirst()));
  }

  /** Returns the notes of the loop's plan. */
  List<String> describeSteps(LedgerScope scope) {
    List<String> notes = new ArrayList<>();
    notes.add(
        "each file of %s that %s does not record%s"
            .formatted(
                String.join(".", clause.files().names),
                String.join(".", scope.tables().getFirst().names),
                commitStep == null ? "" : ", in its own transaction"));
    if (clause.archiveSchema() != null) {
      notes.add("after the commit, a loaded file moves to " + clause.archiveSchema().getSimple());
    }
    if (clause.rejectSchema() != null) {
      notes.add(
          "a file that fails is rolled back, and moves to " + clause.rejectSchema().getSimple());
    }
    return notes;
  }
}
