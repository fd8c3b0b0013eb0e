package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SiteSession;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Generates and executes one UPDATE, DELETE or MERGE at the target. Generation may throw {@link
 * Inexact}.
 */
final class DmlStatementBuilder {
  private final ExecutionContext executionContext;
  private final TargetTable target;
  private final WriteDialect writeDialect;
  private final SqlEmitter emitter;
  private final String qualifier;
  private final Map<Column, SqlFragment> terms = new HashMap<>();
  private final List<String> whereConditions = new ArrayList<>();
  private @Nullable String sourceSql;

  DmlStatementBuilder(ExecutionContext executionContext, TargetTable target) {
    this(
        executionContext,
        target,
        executionContext.createEmitter(target.getSite()),
        target.getWriteDialect().getTargetQualifier(target.table()));
  }

  /** Creates a builder for the clauses of a statement that names its target {@code qualifier}. */
  DmlStatementBuilder(
      ExecutionContext executionContext, TargetTable target, SqlEmitter emitter, String qualifier) {
    this.executionContext = executionContext;
    this.target = target;
    this.writeDialect = target.getWriteDialect();
    this.emitter = emitter;
    this.qualifier = qualifier;
  }

  /** Maps the columns of {@code scan} to those of the row being changed. */
  DmlStatementBuilder bindTargetScan(Scan scan) {
    scan.getSourceColumns()
        .forEach(
            (column, storedColumn) -> terms.put(column, buildTargetTerm(storedColumn, column)));
    return this;
  }

  private SqlFragment buildTargetTerm(ColumnProfile storedColumn, Column column) {
    return buildTerm(qualifier, storedColumn, column);
  }

  private SqlFragment buildTerm(String rowName, ColumnProfile storedColumn, Column column) {
    String qualifiedName = rowName + "." + target.dialect().quoteIdentifier(storedColumn.name());
    return new SqlFragment(
        target.dialect().writeColumnRead(storedColumn, qualifiedName),
        column,
        new SqlFragment.StoredColumn(storedColumn, qualifiedName));
  }

  /** Joins {@code rows}, a tree at the target's site, as the statement's source. */
  DmlStatementBuilder joinSource(Rel rows, List<Column> columns, boolean readsTarget) {
    sourceSql = writeDialect.writeSource(emitter.writeSubquery(rows, columns), readsTarget);
    return bindSourceColumns(columns);
  }

  /**
   * Registers the source's columns without its query, to test whether the rest of the statement can
   * be generated.
   */
  DmlStatementBuilder bindSourceColumns(List<Column> columns) {
    for (int i = 0; i < columns.size(); i++) {
      terms.put(columns.get(i), new SqlFragment(WriteDialect.SOURCE + ".c" + i, columns.get(i)));
    }
    return this;
  }

  DmlStatementBuilder addConditions(List<Expr> conditions) {
    conditions.forEach(predicate -> whereConditions.add(generateExpression(predicate)));
    return this;
  }

  DmlStatementBuilder addIdentityConditions(Map<ColumnProfile, Column> identity) {
    identity.forEach((column, value) -> {
      SqlFragment targetTerm = buildTargetTerm(column, value.createCopy());
      whereConditions.add(
          writeDialect.writeRowIdentityPredicate(
              Objects.requireNonNull(targetTerm.stored()), targetTerm, getTerm(value)));
    });
    return this;
  }

  private SqlFragment getTerm(Column column) {
    return Objects.requireNonNull(terms.get(column), column::getName);
  }

  private String generateExpression(Expr expr) {
    if (Exprs.anyMatch(expr, Subquery.class::isInstance)) {
      throw new Inexact("a subquery");
    }
    return emitter.writeExpression(expr, this::getTerm).sql();
  }

  private Map<ColumnProfile, String> generateAssignments(DmlOperation.BoundWhenClause clause) {
    Map<ColumnProfile, String> values = new LinkedHashMap<>();
    clause
        .values()
        .forEach((column, value) ->
            values.put(
                column,
                target
                    .writeMetadata()
                    .getColumnMetadata(column)
                    .applyGuard(generateExpression(value))));
    for (ColumnProfile column : clause.defaults()) {
      values.put(
          column,
          Objects.requireNonNullElse(
              target.writeMetadata().getColumnMetadata(column).defaultSql(), "NULL"));
    }
    return values;
  }

  /**
   * Returns the UPDATE or DELETE for {@code clause}, whose condition must already have been added.
   */
  String generateStatement(DmlOperation.BoundWhenClause clause) {
    if (clause.action() == Command.MergeAction.UPDATE) {
      return writeDialect.writeUpdate(
          target.table(), generateAssignments(clause), sourceSql, whereConditions);
    }
    return writeDialect.writeDelete(
        target.table(), target.getRowIdentity(), sourceSql, whereConditions);
  }

  /**
   * Returns the {@linkplain WriteDialect#writeCheckedUpdate checked} UPDATE for {@code clause}, or
   * null.
   */
  @Nullable String generateCheckedUpdate(DmlOperation.BoundWhenClause clause) {
    return writeDialect.writeCheckedUpdate(
        executionContext.getSession(target.getSite()),
        target.table(),
        generateAssignments(clause),
        Objects.requireNonNull(sourceSql),
        whereConditions);
  }

  /** Returns the ON CONFLICT clause of {@code upsert}. */
  String generateOnConflict(BoundUpsert upsert) {
    bindTargetScan(upsert.scan());
    upsert
        .excluded()
        .forEach((stored, column) -> terms.put(column, buildTerm("excluded", stored, column)));
    StringJoiner sql = new StringJoiner(" ").add("ON CONFLICT");
    if (!upsert.conflictColumns().isEmpty()) {
      sql.add(writeDialect.writeColumnList(upsert.conflictColumns()));
    }
    if (upsert.indexPredicate() != null) {
      sql.add("WHERE").add(generateExpression(upsert.indexPredicate()));
    }
    DmlOperation.BoundWhenClause update = upsert.update();
    if (update == null) {
      return sql.add("DO NOTHING").toString();
    }
    sql.add("DO UPDATE").add(writeDialect.writeSetClause("", generateAssignments(update)));
    if (!update.condition().equals(Literal.TRUE)) {
      sql.add("WHERE").add(generateExpression(update.condition()));
    }
    return sql.toString();
  }

  String generateMerge(List<DmlOperation.BoundWhenClause> clauses) {
    List<String> whenClauses = new ArrayList<>();
    for (DmlOperation.BoundWhenClause clause : clauses) {
      Map<ColumnProfile, String> values = generateAssignments(clause);
      String action =
          switch (clause.action()) {
            case UPDATE -> "UPDATE " + writeDialect.writeSetClause("", values);
            case DELETE -> "DELETE";
            case NOTHING -> "DO NOTHING";
            case INSERT ->
                values.isEmpty()
                    ? "INSERT DEFAULT VALUES"
                    : "INSERT "
                        + writeDialect.writeColumnList(values.keySet())
                        + " "
                        + target.getIdentityOverride()
                        + "VALUES ("
                        + String.join(", ", values.values())
                        + ")";
          };
      whenClauses.add(
          (clause.match() == Command.MatchKind.MATCHED ? "WHEN MATCHED" : "WHEN NOT MATCHED")
              + (clause.condition().equals(Literal.TRUE)
                  ? ""
                  : " AND " + generateExpression(clause.condition()))
              + " THEN "
              + action);
    }
    return writeDialect.writeMerge(
        target.table(),
        String.valueOf(sourceSql),
        whereConditions.isEmpty() ? "TRUE" : String.join(" AND ", whereConditions),
        whenClauses);
  }

  /**
   * Locks the target rows that the statement matches, and the rows of {@code cascadeCandidates}
   * that deleting them would remove. Returns whether any differ from the snapshot.
   */
  boolean differsFromSnapshot(List<TableProfile> cascadeCandidates) {
    SiteSession session = executionContext.getSession(target.getSite());
    List<Column> outputs = List.of(new Column("checksum", DataType.TEXT));
    return writeDialect
        .buildConflictQueries(
            session, target.table(), sourceSql, whereConditions, cascadeCandidates)
        .stream()
        .map(query ->
            session
                .streamQuery(emitter.getBindParameters().buildStatement(query, outputs))
                .toList())
        .anyMatch(checksums -> !checksums.getFirst().equals(checksums.getLast()));
  }

  long executeStatement(String statement) {
    executionContext.getSession(target.getSite()).lockForChange(target.table());
    return executionContext.executeUpdate(target.getSite(), emitter, statement);
  }

  /**
   * Executes {@code statement} with a RETURNING clause for {@code sourceColumns} and then {@code
   * storedColumns}, and returns its row count.
   */
  long executeReturning(
      String statement,
      List<Column> sourceColumns,
      Map<Column, ColumnProfile> storedColumns,
      Consumer<RowBatch> consumer) {
    List<SqlFragment> values = new ArrayList<>(sourceColumns.stream().map(this::getTerm).toList());
    storedColumns.forEach((column, stored) -> values.add(buildTargetTerm(stored, column)));
    List<Column> outputs =
        Stream.concat(sourceColumns.stream(), storedColumns.keySet().stream()).toList();
    return executionContext
        .getSession(target.getSite())
        .executeReturning(
            emitter.getBindParameters().buildStatement(statement, outputs),
            writeDialect.writeReturning(values),
            consumer);
  }
}
