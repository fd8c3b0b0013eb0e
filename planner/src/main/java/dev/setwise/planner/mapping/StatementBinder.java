package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.ddl.BoundDdl;
import dev.setwise.planner.ddl.TempViewBinder;
import dev.setwise.planner.dml.DmlOperationBinder;
import dev.setwise.planner.dml.InsertBinder;
import dev.setwise.planner.dml.ModificationBinder;
import dev.setwise.planner.dml.TargetBinder;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.load.BoundLoad;
import dev.setwise.planner.load.LoadBinder;
import dev.setwise.planner.parse.AssertCommand;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.LoadCommand;
import dev.setwise.planner.parse.NewFilesClause;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * Binds a mapping's statements against a session's state. Binding reads metadata, and changes
 * neither the state nor any site.
 */
final class StatementBinder {
  /** The SQLSTATE for a table name that depends on a value which is known only at run time. */
  static final SqlState UNRESOLVED_NAME_SQLSTATE = SqlState.NULL_VALUE_NOT_ALLOWED;

  private record StatementWithSetups(BoundStatement statement, List<TargetSetup> setups) {}

  private final SessionState sessionState;
  private final StatementArguments arguments;
  private final boolean requiresValues;

  /**
   * With {@code requiresValues}, a table name parameter without a value is an undefined parameter,
   * not NULL.
   */
  StatementBinder(SessionState sessionState, StatementArguments arguments, boolean requiresValues) {
    this.sessionState = sessionState;
    this.arguments = arguments;
    this.requiresValues = requiresValues;
  }

  /** Binds a write, a query, a LET or the list of a FOR EACH. */
  BoundMappingStatement bindStatement(MappingStep step) {
    TargetResolver targetResolver = sessionState.getTargetResolver();
    TableResolver catalog = createTableResolver(step.getCommand());
    try {
      DmlBinder.BindResult<StatementWithSetups> result =
          DmlBinder.bindStatement(
              catalog,
              arguments.getDeclaredTypes(),
              step.source(),
              binder -> {
                TargetBinder targetBinder = new TargetBinder(targetResolver);
                BoundStatement statement = bindCommand(step, catalog, binder, targetBinder);
                return new StatementWithSetups(
                    statement,
                    statement instanceof BoundStatement.Ddl(BoundDdl ddl)
                        ? ddl.getSetups()
                        : targetBinder.getSetups());
              });
      List<WriteInput> writeInputs = result.value().statement().buildWriteInputs();
      writeInputs.forEach(sessionState.copiedColumns::requireJsonTypes);
      return new BoundMappingStatement(
          step,
          result.value().statement(),
          result.value().setups(),
          writeInputs,
          result.parameters(),
          result.tables(),
          catalog.getViewResolver().listReadViewNames(),
          result.sourceSpans());
    } catch (StackOverflowError e) {
      throw new SetwiseException(
          SqlState.STATEMENT_TOO_COMPLEX,
          "the statement is nested too deeply: it exceeds the thread stack size (-Xss)");
    }
  }

  /** Returns a resolver for one statement, with the session's tables, views and subplans. */
  TableResolver createTableResolver(@Nullable Command command) {
    boolean skipsMalformedLines =
        command instanceof LoadCommand load && load.getRejectClause() != null;
    TableResolver resolver =
        sessionState
            .subplans
            .extendCatalog(
                sessionState
                    .getTargetResolver()
                    .createCatalog(this::resolveTableName, skipsMalformedLines))
            .withTempViews(sessionState.tempViews.getViews());
    resolver.setSequenceState(
        sessionState.sequences.createState(sessionState.getTransaction(), requiresValues));
    return resolver;
  }

  private static void requireNoViewTarget(
      @Nullable Command command, TableResolver catalog, DmlBinder binder) {
    for (SqlIdentifier target :
        command == null || command instanceof DdlCommand.CallProcedure
            ? List.<SqlIdentifier>of()
            : command.targets()) {
      View view =
          binder
              .callAtPosition(target, () -> Optional.ofNullable(catalog.findView(target)))
              .orElse(null);
      if (view != null) {
        throw binder
            .createError(
                SqlState.WRONG_OBJECT_TYPE,
                view.getQualifiedName() + " is a view, which is read-only",
                target)
            .withHint("Name the table that the view reads.");
      }
    }
  }

  private BoundStatement bindCommand(
      MappingStep step, TableResolver catalog, DmlBinder binder, TargetBinder targetBinder) {
    requireNoViewTarget(step.getCommand(), catalog, binder);
    TempViewBinder viewBinder = new TempViewBinder(sessionState.tempViews, catalog, binder);
    CopiedColumnTracker copiedColumns = sessionState.copiedColumns;
    InsertBinder insertBinder = new InsertBinder(targetBinder, binder);
    CreateTableBinder tableBinder =
        new CreateTableBinder(targetBinder, sessionState.tempViews, binder);
    DmlOperationBinder dmlBinder =
        new DmlOperationBinder(targetBinder, binder, copiedColumns::requireJsonTypes);
    return switch (step.getCommand()) {
      case null ->
          new BoundStatement.Select(binder.bindQuery(step.node(), Binder.TargetColumns.ANY));
      case Command.Let let -> bindLet(let, binder);
      case AssertCommand command -> new AssertionBinder(binder).bindAssertion(command);
      case Command.ForEach(var variable, _, NewFilesClause clause, _) when clause != null ->
          new BoundStatement.ForEach(variable.getSimple(), bindMinAge(clause, binder));
      case Command.ForEach loop ->
          new BoundStatement.ForEach(
              loop.variable().getSimple(), binder.bindQuery(loop.list(), Binder.TargetColumns.ANY));
      case Command.Insert insert -> new BoundStatement.Insert(insertBinder.bindInsert(insert));
      case Command.InsertAll insert ->
          new BoundStatement.InsertAll(insert.first(), insertBinder.bindInsertAll(insert));
      case Command.Copy copy -> new BoundStatement.Copy(insertBinder.bindCopy(copy));
      case Command.Update update -> new BoundStatement.Dml(dmlBinder.bindDml(update));
      case Command.Delete delete -> new BoundStatement.Dml(dmlBinder.bindDml(delete));
      case Command.Merge merge -> new BoundStatement.Dml(dmlBinder.bindDml(merge));
      case Command.Modification command ->
          new BoundStatement.Modification(
              new ModificationBinder(targetBinder, copiedColumns::requireJsonTypes)
                  .bindModification(command, binder));
      case Command.Truncate truncate ->
          new BoundStatement.Truncate(dmlBinder.bindTruncate(truncate));
      case Command.CreateTable create -> tableBinder.bindCreateTable(create);
      case DdlCommand.DefineTable create when create.temporary() ->
          tableBinder.bindTempTable(
              create.table(),
              create.ifNotExists(),
              sessionState.createDdlBinder(binder).bindTempTableColumns(create));
      case DdlCommand.CreateTempView create ->
          new BoundStatement.CreateTempView(
              viewBinder.bindCreateView(create, step.source(), arguments.getDeclaredTypes()));
      case DdlCommand.DropView drop -> new BoundStatement.Ddl(viewBinder.bindDropView(drop));
      case DdlCommand command ->
          new BoundStatement.Ddl(sessionState.createDdlBinder(binder).bindCommand(command));
      case LoadCommand command -> {
        LoadBinder loadBinder =
            new LoadBinder(targetBinder, binder, command, copiedColumns::findSources);
        BoundLoad load = loadBinder.bindLoad();
        yield new BoundStatement.Load(load, loadBinder.bindRejectClause(load));
      }
      default ->
          throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "EXPLAIN does not support this statement type: it requires a query or a write");
    };
  }

  private static BoundStatement bindLet(Command.Let let, DmlBinder binder) {
    String variable = let.name().getSimple();
    return new BoundStatement.Let(
        variable, createValueQuery(variable, binder.bindValue(let.value(), null, "LET")));
  }

  /** Returns a query for the interval of OLDER THAN, which is NULL without that clause. */
  private static Query bindMinAge(NewFilesClause clause, DmlBinder binder) {
    SqlNode node = clause.minAge();
    Expr minAge =
        node == null
            ? Literal.ofNull(DataType.INTERVAL)
            : binder.bindValue(node, DataType.INTERVAL, "OLDER THAN");
    if (node != null && minAge.type().kind() != TypeKind.INTERVAL) {
      throw binder.createError(
          SqlState.DATATYPE_MISMATCH,
          "OLDER THAN requires an interval, not " + minAge.type(),
          node);
    }
    return createValueQuery("min_age", minAge);
  }

  private static Query createValueQuery(String name, Expr value) {
    Column column = new Column(name, value.type());
    return new Query(
        new Project(Values.createSingleRow(), Map.of(column, value)),
        List.of(column),
        List.of(name));
  }

  private String resolveTableName(String parameter) {
    DataType type = arguments.getDeclaredTypes().getOrDefault(parameter, DataType.TEXT);
    Object value =
        arguments.bindValues(Map.of(parameter, type), Instant.EPOCH, requiresValues).get(parameter);
    if (value == null) {
      throw new SetwiseException(
          UNRESOLVED_NAME_SQLSTATE, "table name parameter :" + parameter + " is NULL");
    }
    String name = ScalarValues.formatValue(value, type, sessionState.context.getZone());
    if (name.isEmpty()) {
      throw new SetwiseException(
          SqlState.INVALID_NAME, "table name parameter :" + parameter + " is empty");
    }
    return name;
  }
}
