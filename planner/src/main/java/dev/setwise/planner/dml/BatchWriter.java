package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Executes many entries of a JDBC batch as one set-based write, if that is equivalent to executing
 * them in order. A failed attempt is rolled back to a savepoint, so that its caller can find the
 * entry that fails.
 */
public final class BatchWriter {
  /** The result of an attempt. Unless it is {@link Written}, nothing was changed. */
  public sealed interface Attempt {}

  /** All entries were executed. {@code returnedRows} are in the order of the entries. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  public record Written(RowCounts totalCounts, long[] updateCounts, RowStream returnedRows)
      implements Attempt {}

  /** The reason why no entry was executed. */
  public enum Declined implements Attempt {
    /** The statement or its target requires one execution for each entry. */
    UNSUPPORTED,
    /** An entry fails or depends on another, so that fewer entries may succeed. */
    TOO_MANY_ENTRIES
  }

  /** The number of entries that cost as much, executed separately, as one set-based write. */
  public static final int MIN_ENTRIES = 4;

  private static final String SAVEPOINT = "setwise_batch";

  private final ExecutionContext executionContext;
  private final WriteExecutor writeExecutor;
  private final Map<String, ColumnVector> parameters;
  private final int entryCount;
  private final Set<String> savepointSites = new LinkedHashSet<>();

  /** Creates a writer for {@code entryCount} values of each of the named {@code parameters}. */
  public BatchWriter(
      ExecutionContext executionContext,
      WriteExecutor writeExecutor,
      Map<String, ColumnVector> parameters,
      int entryCount) {
    this.executionContext = executionContext;
    this.writeExecutor = writeExecutor;
    this.parameters = parameters;
    this.entryCount = entryCount;
  }

  /** Returns whether {@code error} may be caused by the values or the number of the entries. */
  public static boolean isCausedByEntries(SetwiseException error) {
    return Stream.of("08", "25", "40", "53", "55", "57", "58")
        .noneMatch(error.sqlState()::startsWith);
  }

  public Attempt writeEntries(BoundModification modification) {
    List<? extends BoundChange> changes = modification.steps.getFirst().changes();
    return modification.steps.size() > 1 || changes.size() > 1
        ? Declined.UNSUPPORTED
        : writeEntries(changes.getFirst(), modification.steps.getFirst().returning());
  }

  public Attempt writeEntries(BoundChange change) {
    return writeEntries(change, null);
  }

  private Attempt writeEntries(BoundChange change, @Nullable BoundReturning returning) {
    TargetTable target = change.findTarget();
    Set<Rel> operators = PlanTraversal.listOperators(PlanTraversal.listInputs(change), _ -> false);
    if (target == null
        || !isIndependent(target, change, operators)
        || (returning != null
            && !returning.storedColumns().keySet().containsAll(returning.query().outputs()))) {
      return Declined.UNSUPPORTED;
    }
    try {
      ParameterTable table = new ParameterTable(executionContext, parameters, entryCount);
      BatchPlan plan = BatchPlan.of(change, table, executionContext.getZone());
      List<int[]> rounds =
          plan == null
              ? List.of()
              : plan.splitIntoRounds(
                  entryCount, !change.getActions().contains(Command.MergeAction.INSERT));
      if (plan == null || rounds.size() * MIN_ENTRIES > entryCount) {
        return Declined.UNSUPPORTED;
      }
      setSavepoint(target.getSite());
      operators.stream()
          .filter(Scan.class::isInstance)
          .forEach(scan -> setSavepoint(((Scan) scan).getTableProfile().site()));
      List<BoundChange> changes =
          rounds.stream().map(table::selectEntries).map(plan.changeFactory()).toList();
      Attempt attempt =
          BatchOrderAnalyzer.dependsOnOrder(
                  executionContext, changes.getFirst(), plan.keys().keySet(), changes.size())
              ? Declined.TOO_MANY_ENTRIES
              : writeRounds(changes, plan.changesOneRow(), table.entryIndex, returning);
      releaseSavepoints();
      return attempt;
    } catch (Inexact e) {
      rollBackAttempt(e);
      return Declined.UNSUPPORTED;
    } catch (SetwiseException e) {
      if (!isCausedByEntries(e)) {
        throw e;
      }
      rollBackAttempt(e);
      return e.hasState(SqlState.FEATURE_NOT_SUPPORTED) || e.sqlState().startsWith("42")
          ? Declined.UNSUPPORTED
          : Declined.TOO_MANY_ENTRIES;
    }
  }

  /** Returns whether an entry can observe another only through the target rows that both change. */
  private boolean isIndependent(TargetTable target, BoundChange change, Set<Rel> operators) {
    if (!executionContext.usesSavepoints(target.getSite())
        || !target.writeMetadata().supportsBulkLoad()
        || target.writeMetadata().rollbackRisk() != null) {
      return false;
    }
    WriteEffects effects = new WriteEffects(executionContext, target, change.getActions());
    List<Expr> expressions = new ArrayList<>(PlanTraversal.listExpressions(change));
    operators.forEach(operator -> expressions.addAll(operator.getExpressions()));
    return expressions.stream().noneMatch(expr -> Exprs.anyMatch(expr, BatchWriter::mayReadTables))
        && operators.stream().noneMatch(effects::affectsScan)
        && (effects.getTriggerTiming() == WriteDialect.TriggerTiming.NO_TRIGGERS
            || (effects.getTriggerTiming() == WriteDialect.TriggerTiming.PER_ROW
                && change instanceof BoundInsert));
  }

  /** A user's function may read the target, and would then not see the earlier entries' rows. */
  private static boolean mayReadTables(Expr expr) {
    SiteFunction function = expr instanceof Call call ? call.getSiteFunction() : null;
    return function != null && !function.isBuiltIn() && !function.name().startsWith("nextval(");
  }

  private Written writeRounds(
      List<BoundChange> changes,
      boolean changesOneRow,
      Column entryIndex,
      @Nullable BoundReturning returning) {
    long[] updateCounts = new long[entryCount];
    if (changesOneRow && returning == null) {
      // Usually each entry finds its row. The total then determines all update counts.
      RowCounts counts = executeChanges(changes, null);
      if (counts.getChangedCount() == entryCount || counts.getChangedCount() == 0) {
        Arrays.fill(updateCounts, counts.getChangedCount() / entryCount);
        return new Written(counts, updateCounts, RowStream.of(List.of()));
      }
      rollBackToSavepoints();
    }
    ChangeCapture capture = new ChangeCapture(executionContext, returning, entryIndex);
    RowCounts counts = executeChanges(changes, capture);
    BufferedRelation changedRows = capture.getRows();
    List<List<@Nullable Object>> rows =
        changedRows
            .readRows(returning == null ? List.of(entryIndex) : changedRows.getColumns())
            .toList();
    ToIntFunction<List<@Nullable Object>> getEntry =
        row -> ((Long) Objects.requireNonNull(row.getFirst())).intValue();
    rows.forEach(row -> updateCounts[getEntry.applyAsInt(row)]++);
    if (returning == null) {
      return new Written(counts, updateCounts, RowStream.of(List.of()));
    }
    RowBatch sortedRows = new RowBatch(Column.getTypes(changedRows.getColumns()), rows.size());
    rows.stream().sorted(Comparator.comparingInt(getEntry)).forEach(sortedRows::appendRow);
    int[] indexes =
        returning.query().outputs().stream().mapToInt(changedRows.getColumns()::indexOf).toArray();
    return new Written(
        counts, updateCounts, RowStream.of(List.of(sortedRows.selectColumns(indexes))));
  }

  private RowCounts executeChanges(List<BoundChange> changes, @Nullable ChangeCapture capture) {
    RowCounts counts = RowCounts.NONE;
    for (BoundChange change : changes) {
      counts = counts.addCounts(writeExecutor.executeChange(change, capture, true));
    }
    return counts;
  }

  /** A site that is only read needs a savepoint too, because an error aborts its transaction. */
  private void setSavepoint(String site) {
    if (executionContext.usesSavepoints(site) && !savepointSites.contains(site)) {
      executionContext.getSession(site).executeSql(SiteSql.of("SAVEPOINT " + SAVEPOINT));
      savepointSites.add(site);
    }
  }

  private void releaseSavepoints() {
    savepointSites.forEach(site ->
        executionContext.getSession(site).executeSql(SiteSql.of("RELEASE SAVEPOINT " + SAVEPOINT)));
  }

  private void rollBackToSavepoints() {
    savepointSites.forEach(
        site -> executionContext.getSession(site).rollbackToSavepoint(SAVEPOINT));
  }

  /** Undoes the attempt that failed with {@code error}, and throws {@code error} if it cannot. */
  private void rollBackAttempt(RuntimeException error) {
    try {
      rollBackToSavepoints();
      releaseSavepoints();
    } catch (SetwiseException rollbackError) {
      error.addSuppressed(rollbackError);
      throw error;
    }
  }
}
