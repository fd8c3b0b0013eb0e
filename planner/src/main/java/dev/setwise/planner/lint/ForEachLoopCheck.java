package dev.setwise.planner.lint;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Scan;
import dev.setwise.planner.mapping.BoundMappingStatement;
import dev.setwise.planner.mapping.BoundStatement;
import dev.setwise.planner.mapping.MappingStep;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PushFilters;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * Detects a FOR EACH loop that one statement can replace, by joining its list query to its body.
 */
final class ForEachLoopCheck {
  private ForEachLoopCheck() {}

  static Optional<LintFinding> checkLoop(
      BoundMappingStatement loop, List<BoundMappingStatement> statements) {
    MappingStep step = loop.step();

    if (!(step.getCommand() instanceof Command.ForEach forEach)
        || !(loop.bound() instanceof BoundStatement.ForEach(String variable, Query listQuery))
        || forEach.newFiles() != null
        || step.body().size() != 1) {
      return Optional.empty();
    }
    MappingStep body = step.body().get(0);

    // The list's columns are prefixed, so that they cannot collide with the columns of the body.
    String columns =
        listQuery.names().stream()
            .map(name -> variable + "_" + name)
            .collect(Collectors.joining(", "));
    String derivedTable =
        "("
            + step.source().getText(forEach.list().getParserPosition())
            + ") AS "
            + variable
            + " ("
            + columns
            + ")";
    boolean independent =
        !body.getText().toLowerCase(Locale.ROOT).contains("identifier")
            && statements.stream()
                .filter(statement -> statement.step().equals(body))
                .noneMatch(ForEachLoopCheck::readsOwnInsertTarget);
    String joinedSql = independent ? rewriteAsJoin(body, derivedTable) : null;
    if (joinedSql == null) {
      return Optional.empty();
    }
    String sql =
        Pattern.compile("'[^']*'|:" + Pattern.quote(variable) + "\\.", Pattern.CASE_INSENSITIVE)
            .matcher(joinedSql)
            .replaceAll(match ->
                Matcher.quoteReplacement(
                    match.group().startsWith("'") ? match.group() : variable + "_"));
    double iterationCount =
        new CardinalityEstimator(Map.of())
            .getEstimate(PushFilters.pushDownFilters(listQuery.rel()))
            .rowCount();
    String cost =
        "about " + DisplayFormatter.formatCount(iterationCount, "statement") + " in place of one";
    return Optional.of(
        new LintFinding(
            LintFinding.LintRule.LOOP_PER_ROW,
            step.getPosition(),
            "this loop could be one statement",
            cost,
            sql + ";"));
  }

  /**
   * Returns whether {@code body} reads the rows inserted by earlier iterations, which a single
   * statement would not see.
   */
  private static boolean readsOwnInsertTarget(BoundMappingStatement body) {
    return body.bound() instanceof BoundStatement.Insert
        && body.writeInputs().stream()
            .anyMatch(writeInput ->
                writeInput
                    .rows()
                    .anyMatch(rel ->
                        rel instanceof Scan scan && scan.getLabel().equals(writeInput.target())));
  }

  private static @Nullable String rewriteAsJoin(MappingStep body, String listSql) {
    Command command = body.getCommand();
    String text = body.getText();
    if (command == null) {
      return buildLateralQuery(listSql, text);
    } else if (command instanceof Command.Insert insert
        && insert.with() == null
        && insert.query() != null) {
      int insertionIndex = getTextOffset(body, insert.query());
      return text.substring(0, insertionIndex)
          + buildLateralQuery(listSql, text.substring(insertionIndex));
    } else if (command instanceof Command.Update update && update.from() == null) {
      return insertBeforeWhere(body, update.where(), "FROM " + listSql);
    } else if (command instanceof Command.Delete delete && delete.using() == null) {
      return insertBeforeWhere(body, delete.where(), "USING " + listSql);
    }
    return null;
  }

  private static String buildLateralQuery(String listSql, String query) {
    return "SELECT each_row.*\nFROM " + listSql + ",\n  LATERAL (" + query + ") AS each_row";
  }

  private static @Nullable String insertBeforeWhere(
      MappingStep body, @Nullable SqlNode where, String clause) {
    String text = body.getText();
    int insertionIndex =
        where == null
            ? -1
            : text.toLowerCase(Locale.ROOT).lastIndexOf("where", getTextOffset(body, where));
    return insertionIndex < 0
        ? null
        : text.substring(0, insertionIndex).stripTrailing()
            + "\n"
            + clause
            + "\n"
            + text.substring(insertionIndex);
  }

  /** Returns the offset at which {@code node} starts in the statement's text. */
  private static int getTextOffset(MappingStep step, SqlNode node) {
    return step.getText().length()
        - step.source().getText(node.getParserPosition().plus(getEndPosition(step))).length();
  }

  private static SqlParserPos getEndPosition(MappingStep step) {
    SqlParserPos statementPosition = step.node().getParserPosition();
    return new SqlParserPos(statementPosition.getEndLineNum(), statementPosition.getEndColumnNum());
  }
}
