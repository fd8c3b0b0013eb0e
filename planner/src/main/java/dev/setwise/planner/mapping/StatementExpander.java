package dev.setwise.planner.mapping;

import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.LoadCommand;
import dev.setwise.planner.parse.ReplicateCommand;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.planner.replicate.GeneratedStatement;
import dev.setwise.planner.replicate.ReplicationPlanner;
import dev.setwise.planner.replicate.SchemaEvolution;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * Expands REPLICATE and LOAD with EVOLVE into the ordinary statements that implement them, so that
 * validation, lineage and execution need no other case. Each has the position of the original.
 */
final class StatementExpander {
  private final SessionState sessionState;
  private final StatementArguments arguments;
  private final boolean isExecution;

  /** Creates an expander. {@code isExecution} is false for validation. */
  StatementExpander(
      SessionState sessionState,
      Map<String, ? extends @Nullable Object> parameterValues,
      boolean isExecution) {
    this.sessionState = sessionState;
    this.arguments = sessionState.createArguments(parameterValues);
    this.isExecution = isExecution;
  }

  static boolean requiresExpansion(MappingStep step) {
    Command command = step.unwrapExplain().getCommand();
    return command instanceof ReplicateCommand
        || (command instanceof LoadCommand load && load.hasOption(LoadCommand.Option.EVOLVE));
  }

  /** Passes each statement to {@code stepRunner}, which executes or validates it. */
  void expandStep(
      MappingStep step, Consumer<MappingStep> stepRunner, Consumer<Notice> noticeConsumer) {
    try {
      runGeneratedSteps(step, stepRunner, noticeConsumer);
    } finally {
      sessionState.getTargetResolver().unpinTables();
    }
  }

  private void runGeneratedSteps(
      MappingStep step, Consumer<MappingStep> stepRunner, Consumer<Notice> noticeConsumer) {
    if (step.getCommand() == null) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "the EXPLAIN statement does not support REPLICATE or EVOLVE")
          .withHint("Use setwise explain, or setwise run --dry-run.");
    }
    Consumer<String> messageConsumer = message -> noticeConsumer.accept(Notice.of(message));
    SqlSource generatedSource = step.source().toTemplateSource(step.node().getParserPosition());
    for (GeneratedStatement statement : planStatements(step, messageConsumer)) {
      SqlNode node = SqlTextParser.parseStatement(statement.sql(), "generated statement");
      try {
        stepRunner.accept(new MappingStep(node, generatedSource, List.of()));
      } catch (SetwiseException e) {
        throw e.appendHint(statement.describeFailure());
      }
      if (statement.commitsImplicitly()) {
        // The guard has verified that no write precedes it. A wider table loses nothing if the
        // rest is rolled back, so the transaction starts again.
        sessionState.commitGuard.resetTransaction();
      }
      statement.changes().forEach(messageConsumer);
    }
    if (step.getCommand() instanceof LoadCommand) {
      stepRunner.accept(step);
    }
  }

  private List<GeneratedStatement> planStatements(
      MappingStep step, Consumer<String> messageConsumer) {
    sessionState.context.expireDefinitions();
    TableResolver catalog =
        new StatementBinder(sessionState, arguments, isExecution)
            .createTableResolver(step.getCommand());
    TargetResolver resolver = sessionState.getTargetResolver();
    FederatedTransaction transaction = sessionState.getTransaction();
    Function<DmlBinder, List<GeneratedStatement>> planner =
        binder ->
            step.getCommand() instanceof ReplicateCommand command
                ? new ReplicationPlanner(
                        command, catalog, resolver, transaction, binder, messageConsumer)
                    .planStatements(isExecution && !transaction.getListener().isDryRun())
                : SchemaEvolution.planLoad(
                    (LoadCommand) Objects.requireNonNull(step.getCommand()),
                    resolver,
                    binder,
                    sessionState.copiedColumns::findSources);
    return DmlBinder.bindStatement(catalog, arguments.getDeclaredTypes(), step.source(), planner)
        .value();
  }
}
