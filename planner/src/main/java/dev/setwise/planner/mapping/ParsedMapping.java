package dev.setwise.planner.mapping;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.DialectStatement;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * A parsed mapping, with each INCLUDE replaced by the statements of the included file. Each step's
 * source has its dialect, and SET dialect is not a step.
 *
 * @param finalDialect the dialect that a script's last SET dialect selects, or null
 */
public record ParsedMapping(
    String name, List<MappingStep> steps, @Nullable SourceDialect finalDialect) {
  private static final int MAX_STEPS = 100_000;
  private static final int MAX_INCLUDES = 100;

  public ParsedMapping(String name, List<MappingStep> steps) {
    this(name, steps, null);
  }

  /** Parses {@code file}, which is in {@code dialect} up to its first SET dialect. */
  public static ParsedMapping readFile(Path file, SourceDialect dialect) {
    return new ParsedMapping(file.toString(), new MappingParser().parseFile(file, dialect));
  }

  public static ParsedMapping parseScript(String sql, String name) {
    return parseScript(sql, name, SourceDialect.POSTGRESQL);
  }

  /** Parses {@code sql}, which has no file and therefore cannot use INCLUDE. */
  public static ParsedMapping parseScript(String sql, String name, SourceDialect dialect) {
    List<SqlNode> nodes = SqlTextParser.parseScript(sql, name, dialect);
    // For an empty script, parsing it as a statement reports the syntax error and its position.
    nodes = nodes.isEmpty() ? List.of(SqlTextParser.parseStatement(sql, name)) : nodes;
    MappingParser parser = new MappingParser();
    List<MappingStep> steps =
        parser.parseSteps(nodes, new SqlSource(name, sql).withDialect(dialect), null);
    return new ParsedMapping(name, steps, parser.lastSetDialect);
  }

  /** Returns all statements in source order, including those in loop bodies. */
  public List<MappingStep> getAllSteps() {
    List<MappingStep> allSteps = new ArrayList<>();
    collectSteps(steps, allSteps);
    return allSteps;
  }

  /**
   * Returns whether a commit directly follows the statement at {@code index} of {@code steps}.
   *
   * @param commitsAtEnd whether one follows the last of {@code steps}
   */
  static boolean endsTransaction(List<MappingStep> steps, int index, boolean commitsAtEnd) {
    return index + 1 == steps.size()
        ? commitsAtEnd
        : steps.get(index + 1).getCommand() == Command.TransactionControl.COMMIT;
  }

  boolean containsControl(Command.TransactionControl control) {
    return getAllSteps().stream().anyMatch(step -> step.getCommand() == control);
  }

  private static void collectSteps(List<MappingStep> steps, List<MappingStep> allSteps) {
    for (MappingStep step : steps) {
      allSteps.add(step);
      collectSteps(step.body(), allSteps);
    }
  }

  private static final class MappingParser {
    private final Deque<Path> includeStack = new ArrayDeque<>();
    private int stepCount;
    private @Nullable SourceDialect lastSetDialect;

    List<MappingStep> parseFile(Path file, SourceDialect dialect) {
      String text = SqlTextParser.readSql(file);
      Path absolutePath = file.toAbsolutePath().normalize();
      if (includeStack.contains(absolutePath)) {
        throw new SetwiseException(SqlState.INVALID_RECURSION, file + " includes itself");
      } else if (includeStack.size() == MAX_INCLUDES) {
        throw new SetwiseException(
            SqlState.STATEMENT_TOO_COMPLEX,
            "INCLUDE of " + file + " exceeds the maximum nesting depth of " + MAX_INCLUDES);
      }
      includeStack.push(absolutePath);
      List<MappingStep> steps =
          parseSteps(
              SqlTextParser.parseScript(text, file.toString(), dialect),
              new SqlSource(file.toString(), text).withDialect(dialect),
              file);
      includeStack.pop();
      return steps;
    }

    List<MappingStep> parseSteps(List<SqlNode> nodes, SqlSource source, @Nullable Path file) {
      List<MappingStep> steps = new ArrayList<>();
      for (SqlNode node : nodes) {
        MappingStep step = new MappingStep(node, source, List.of());
        try {
          if (++stepCount > MAX_STEPS) {
            throw new SetwiseException(
                SqlState.STATEMENT_TOO_COMPLEX,
                "the mapping has more than " + MAX_STEPS + " statements");
          } else if (node instanceof DialectStatement setDialect) {
            lastSetDialect = setDialect.getDialect();
            source = source.withDialect(lastSetDialect);
          } else if (step.getCommand() instanceof Command.Include include) {
            if (file == null || include.path().indexOf('\0') >= 0) {
              throw new SetwiseException(
                  SqlState.INSUFFICIENT_PRIVILEGE,
                  "INCLUDE is allowed only in a mapping file, and requires a valid path");
            }
            steps.addAll(
                parseFile(
                    file.resolveSibling(include.path()),
                    Objects.requireNonNull(source.getDialect())));
          } else if (step.getCommand() instanceof Command.ForEach loop) {
            if (loop.body().stream().anyMatch(DialectStatement.class::isInstance)) {
              throw new SetwiseException(
                  SqlState.SYNTAX_ERROR,
                  "SET dialect must precede FOR EACH, and is not allowed in its body");
            }
            steps.add(new MappingStep(node, source, parseSteps(loop.body(), source, file)));
          } else {
            steps.add(step);
          }
        } catch (SetwiseException e) {
          throw e.withPosition(step.getPosition());
        }
      }
      return steps;
    }
  }
}
