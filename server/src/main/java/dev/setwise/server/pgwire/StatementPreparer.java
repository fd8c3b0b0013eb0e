package dev.setwise.server.pgwire;

import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.Session;
import dev.setwise.planner.parse.ScriptSplitter;
import dev.setwise.planner.parse.ScriptSplitter.StatementText;
import dev.setwise.planner.query.StatementDescription;
import dev.setwise.server.service.AdmissionController;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Derives a statement's parameter types and result columns, without executing it. */
final class StatementPreparer {
  private static final int UNSPECIFIED_OID = 0;
  private static final int UNKNOWN_OID = 705;
  private static final int MAX_PARAMETERS = 65_535;

  private final ClientSession session;
  private final AdmissionController admission;

  StatementPreparer(ClientSession session, AdmissionController admission) {
    this.session = session;
    this.admission = admission;
  }

  static ClientCommand parseSingleCommand(String sql) {
    List<StatementText> statements = ScriptSplitter.splitScript(sql);
    if (statements.size() > 1) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
    }
    return statements.isEmpty()
        ? new ClientCommand.Empty()
        : ClientCommandParser.parseCommand(statements.getFirst());
  }

  ParsedStatement prepareStatement(String sql, ClientCommand command, List<Integer> declaredOids) {
    Map<String, DataType> declaredTypes = new HashMap<>();
    for (int i = 0; i < declaredOids.size(); i++) {
      int oid = declaredOids.get(i);
      DataType type = PgType.findDataType(oid);
      if (type != null) {
        declaredTypes.put(Integer.toString(i + 1), type);
      } else if (oid != UNSPECIFIED_OID && oid != UNKNOWN_OID) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "parameter $"
                    + (i + 1)
                    + " has the unsupported type OID "
                    + Integer.toUnsignedString(oid))
            .withHint("Send it as text with an unspecified type, and cast it in the SQL.");
      }
    }
    ClientCommand.Sql query = command.findSql();
    StatementDescription description =
        query == null
            ? new StatementDescription(List.of(), List.of(), Map.of())
            : describeSql(query, declaredTypes);
    int count = declaredOids.size();
    for (String name : description.parameterTypes().keySet()) {
      count = Math.max(count, Objects.requireNonNullElse(Ints.tryParse(name), 0));
    }
    if (count > MAX_PARAMETERS) {
      throw new SetwiseException(
          SqlState.PROGRAM_LIMIT_EXCEEDED,
          "a statement can have at most " + MAX_PARAMETERS + " parameters");
    }
    List<Integer> oids = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      String name = Integer.toString(i + 1);
      oids.add(
          declaredTypes.containsKey(name)
              ? declaredOids.get(i)
              : PgType.getOid(description.parameterTypes().getOrDefault(name, DataType.TEXT)));
    }
    boolean returnsRows =
        command instanceof ClientCommand.Sql sqlCommand
            && (sqlCommand.isQuery() || !description.columnNames().isEmpty());
    return new ParsedStatement(
        sql,
        command,
        oids,
        declaredTypes,
        description.parameterTypes().containsKey(ClientSession.BACKEND_PID_PARAMETER),
        returnsRows
            ? new ResultColumns(description.columnNames(), description.columnTypes(), List.of())
            : describeCommand(command));
  }

  StatementDescription describeSql(ClientCommand.Sql sql, Map<String, DataType> declaredTypes) {
    Session planner = session.getPlanner();
    return admission.runWhenAdmitted(() ->
        session.monitor.callCancellably(
            planner::cancelStart,
            () ->
                planner.describeStatement(
                    sql.text(), Maps.transformValues(declaredTypes, Literal::ofNull))));
  }

  /** Returns the columns of a command that the server executes itself, or null if it has none. */
  @Nullable ResultColumns describeCommand(ClientCommand command) {
    return switch (command) {
      case ClientCommand.Show(String name) ->
          ResultColumns.ofText(
              name == null
                  ? List.of("name", "setting", "description")
                  : List.of(session.settings.getCanonicalName(name)));
      case ClientCommand.Fetch fetch when !fetch.isMove() -> {
        Portal cursor = session.portals.findPortal(fetch.name());
        yield cursor == null ? null : cursor.columns;
      }
      default -> null;
    };
  }
}
