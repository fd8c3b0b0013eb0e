package dev.setwise.planner.parse;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlWithItem;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * A parsed statement that is not a query. A {@code with} component is the WITH clause that precedes
 * it.
 */
public sealed interface Command
    permits Command.Insert,
        Command.InsertAll,
        Command.Update,
        Command.Delete,
        Command.Merge,
        Command.Modification,
        Command.Truncate,
        Command.CreateTable,
        Command.Copy,
        Command.Let,
        Command.Include,
        Command.CreateSubplan,
        Command.ForEach,
        Command.TransactionControl,
        AssertCommand,
        DdlCommand,
        LoadCommand,
        ReplicateCommand {

  /** Returns the queries, expressions and statements that it contains. Absent ones are null. */
  default List<@Nullable SqlNode> getChildNodes() {
    return List.of();
  }

  /** Returns the tables and files that the statement itself writes. */
  default List<SqlIdentifier> targets() {
    return List.of();
  }

  /** Returns whether the statement has a result, as a query does. */
  default boolean returnsRows() {
    return false;
  }

  private static List<@Nullable SqlNode> collectNodes(
      List<Assignment> assignments, @Nullable SqlNode... otherNodes) {
    List<@Nullable SqlNode> childNodes = new ArrayList<>(Arrays.asList(otherNodes));
    assignments.forEach(assignment -> childNodes.addAll(assignment.values()));
    return childNodes;
  }

  /** INSERT. {@code query} is null for DEFAULT VALUES. */
  record Insert(
      @Nullable SqlNodeList with,
      SqlIdentifier table,
      @Nullable SqlIdentifier alias,
      List<SqlIdentifier> columns,
      boolean overridesIdentity,
      @Nullable SqlNode query)
      implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(with, query);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(table);
    }
  }

  /** One target of INSERT ALL. If {@code values} is empty, it receives the query's columns. */
  record InsertTarget(SqlIdentifier table, List<SqlIdentifier> columns, List<SqlNode> values) {}

  /**
   * One branch of INSERT ALL. {@code condition} is null for ELSE, and if there is no WHEN clause.
   */
  record InsertBranch(@Nullable SqlNode condition, List<InsertTarget> targets) {}

  /** INSERT ALL, or INSERT FIRST. */
  record InsertAll(
      @Nullable SqlNodeList with, boolean first, List<InsertBranch> branches, SqlNode query)
      implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      List<@Nullable SqlNode> childNodes = collectNodes(List.of(), with, query);
      for (InsertBranch branch : branches) {
        childNodes.add(branch.condition());
        branch.targets().forEach(into -> childNodes.addAll(into.values()));
      }
      return childNodes;
    }

    @Override
    public List<SqlIdentifier> targets() {
      return branches.stream()
          .flatMap(branch -> branch.targets().stream())
          .map(InsertTarget::table)
          .toList();
    }
  }

  /** The target table of an UPDATE, DELETE or MERGE. */
  record TargetTable(SqlIdentifier table, @Nullable SqlIdentifier alias) {}

  /** Columns and their values. Several columns may share one subquery. */
  record Assignment(List<SqlIdentifier> columns, List<SqlNode> values) {}

  record Update(
      @Nullable SqlNodeList with,
      TargetTable target,
      List<Assignment> assignments,
      @Nullable SqlNode from,
      @Nullable SqlNode where)
      implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return collectNodes(assignments, with, from, where);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(target.table());
    }
  }

  record Delete(
      @Nullable SqlNodeList with,
      TargetTable target,
      @Nullable SqlNode using,
      @Nullable SqlNode where)
      implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(with, using, where);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(target.table());
    }
  }

  /** The rows to which a WHEN clause applies. */
  enum MatchKind {
    MATCHED,
    SOURCE_ONLY,
    TARGET_ONLY
  }

  /** The action of a WHEN clause. */
  enum MergeAction {
    DELETE,
    UPDATE,
    INSERT,
    NOTHING
  }

  /**
   * One WHEN clause.
   *
   * @param deleteCondition Oracle's DELETE WHERE, which tests the row that the clause has updated
   */
  record WhenClause(
      SqlParserPos pos,
      MatchKind match,
      @Nullable SqlNode condition,
      MergeAction action,
      List<Assignment> assignments,
      boolean overridesIdentity,
      @Nullable SqlNode deleteCondition) {
    public WhenClause {
      if (deleteCondition != null && action != MergeAction.UPDATE) {
        throw new SyntaxError(pos, "DELETE WHERE must follow UPDATE");
      }
      if (action != MergeAction.NOTHING
          && (action == MergeAction.INSERT) != (match == MatchKind.SOURCE_ONLY)) {
        throw new SyntaxError(
            pos,
            action == MergeAction.INSERT
                ? "only WHEN NOT MATCHED can INSERT"
                : "WHEN NOT MATCHED has no target row to " + action);
      }
    }
  }

  record Merge(
      @Nullable SqlNodeList with,
      TargetTable target,
      SqlNode source,
      SqlNode on,
      List<WhenClause> clauses)
      implements Command {
    public Merge {
      Set<MatchKind> unconditionalMatches = EnumSet.noneOf(MatchKind.class);
      for (WhenClause when : clauses) {
        if (unconditionalMatches.contains(when.match())) {
          throw new SyntaxError(
              when.pos(), "unreachable WHEN clause specified after unconditional WHEN clause");
        }
        if (when.condition() == null) {
          unconditionalMatches.add(when.match());
        }
      }
    }

    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      List<@Nullable SqlNode> childNodes = collectNodes(List.of(), with, source, on);
      clauses.forEach(when ->
          childNodes.addAll(
              collectNodes(when.assignments(), when.condition(), when.deleteCondition())));
      return childNodes;
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(target.table());
    }
  }

  /** A statement that extends or combines INSERT, UPDATE, DELETE and MERGE statements. */
  sealed interface Modification extends Command {}

  /**
   * INSERT ... ON CONFLICT.
   *
   * @param conflictColumns the conflict target; empty for ON CONSTRAINT, and if there is none
   * @param indexPredicate the WHERE clause of the conflict target
   * @param assignments empty for DO NOTHING
   */
  record Upsert(
      Insert insert,
      List<SqlIdentifier> conflictColumns,
      @Nullable SqlNode indexPredicate,
      @Nullable SqlIdentifier constraint,
      List<Assignment> assignments,
      @Nullable SqlNode where)
      implements Modification {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      List<@Nullable SqlNode> childNodes = collectNodes(assignments, indexPredicate, where);
      childNodes.addAll(insert.getChildNodes());
      return childNodes;
    }

    @Override
    public List<SqlIdentifier> targets() {
      return insert.targets();
    }
  }

  /**
   * A write with a RETURNING clause.
   *
   * @param keys the columns that a JDBC caller requests in place of {@code items}; otherwise null
   */
  record Returning(Command write, List<SqlNode> items, @Nullable GeneratedKeys keys)
      implements Modification {
    @Override
    public boolean returnsRows() {
      return true;
    }

    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      List<@Nullable SqlNode> childNodes = new ArrayList<>(write.getChildNodes());
      childNodes.addAll(items);
      return childNodes;
    }

    @Override
    public List<SqlIdentifier> targets() {
      return write.targets();
    }
  }

  /**
   * A WITH clause in which some queries are writes, and the query or write {@code body} that it
   * precedes. Each write is a {@link CommandNode}.
   */
  record ModifyingWith(SqlNodeList with, SqlNode body) implements Modification {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(with, body);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return Stream.concat(with.stream().map(item -> ((SqlWithItem) item).query), Stream.of(body))
          .flatMap(node ->
              node instanceof CommandNode write
                  ? write.getCommand().targets().stream()
                  : Stream.empty())
          .toList();
    }

    @Override
    public boolean returnsRows() {
      return !(body instanceof CommandNode write) || write.getCommand().returnsRows();
    }

    /** Returns whether any query of {@code with} is a write. */
    static boolean containsWrite(SqlNodeList with) {
      return with.stream().anyMatch(item -> ((SqlWithItem) item).query instanceof CommandNode);
    }
  }

  record Truncate(List<SqlIdentifier> targets) implements Command {}

  /** CREATE TABLE AS. {@code withNoData} is true for WITH NO DATA. */
  record CreateTable(
      SqlIdentifier table,
      boolean temporary,
      boolean ifNotExists,
      List<SqlIdentifier> columns,
      SqlNode query,
      boolean withNoData)
      implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(query);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return temporary ? List.of() : List.of(table);
    }
  }

  record Copy(SqlNode query, SqlIdentifier file, boolean overwrite) implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(query);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(file);
    }
  }

  record Let(SqlIdentifier name, SqlNode value) implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(value);
    }
  }

  record Include(String path) implements Command {}

  /**
   * A scalar parameter of {@code type} or, if {@code type} is null, a table parameter with {@code
   * columns}.
   */
  record Parameter(SqlIdentifier name, @Nullable TypeName type, List<Parameter> columns) {}

  record CreateSubplan(
      SqlIdentifier name, boolean replace, List<Parameter> parameters, SqlNode body)
      implements Command {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(body);
    }
  }

  record ForEach(
      SqlIdentifier variable, SqlNode list, @Nullable NewFilesClause newFiles, List<SqlNode> body)
      implements Command {
    @Override
    public List<SqlIdentifier> targets() {
      return newFiles == null ? List.of() : newFiles.listDestinations();
    }

    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      List<@Nullable SqlNode> childNodes =
          collectNodes(List.of(), list, newFiles == null ? null : newFiles.minAge());
      childNodes.addAll(body);
      return childNodes;
    }
  }

  /** A transaction control statement. */
  enum TransactionControl implements Command {
    BEGIN,
    COMMIT,
    ROLLBACK
  }
}
