package dev.setwise.planner.ddl;

import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;

/** Binds CALL. */
final class ProcedureCallBinder {
  private final DdlBinder ddlBinder;
  private final Context context;
  private final DmlBinder binder;

  ProcedureCallBinder(DdlBinder ddlBinder, Context context, DmlBinder binder) {
    this.ddlBinder = ddlBinder;
    this.context = context;
    this.binder = binder;
  }

  BoundDdl bindCall(DdlCommand.CallProcedure call) {
    SqlIdentifier name = call.name();
    if (name.isSimple() && context.listSchemaNames().size() != 1) {
      throw binder.createError(
          SqlState.UNDEFINED_FUNCTION,
          "procedure " + name + " must be qualified with a schema",
          name);
    }
    TargetLocation schema =
        ddlBinder.resolveLocation(
            name.isSimple()
                ? DdlBinder.qualifyName(name, context.listSchemaNames().getFirst())
                : name,
            false,
            "CALL");
    DdlDialect ddl = DdlBinder.getDdlDialect(schema);
    List<DdlDialect.Procedure> candidates =
        DdlBinder.translateInexact(
            schema,
            () ->
                ddlBinder.readCatalog(
                    schema,
                    session -> ddl.findProcedures(session, schema.schema(), schema.name()),
                    List.of(new DdlDialect.Procedure(schema.name(), false, false))));
    List<DdlDialect.Procedure> matches =
        Identifier.fromLastPart(name).findMatches(candidates, DdlDialect.Procedure::name);
    if (matches.size() != 1) {
      throw binder
          .createError(
              SqlState.UNDEFINED_FUNCTION,
              "procedure "
                  + schema.label()
                  + (matches.isEmpty() ? " does not exist" : " is ambiguous"),
              name)
          .withHint(matches.isEmpty() ? "A function is called with SELECT." : "Quote its name.");
    } else if (matches.getFirst().hasOutputs()) {
      throw binder
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "CALL of " + schema.label() + ", which has OUT or INOUT parameters, is not supported",
              name)
          .withHint("Call it with EXECUTE AT, and store its results in a table.");
    }
    List<DdlOperation.Argument> arguments = new ArrayList<>();
    for (SqlNode node : call.arguments()) {
      SqlCall assignment = node.getKind() == SqlKind.ARGUMENT_ASSIGNMENT ? (SqlCall) node : null;
      DdlOperation.Argument argument =
          new DdlOperation.Argument(
              assignment == null ? null : assignment.<SqlIdentifier>operand(1).getSimple(),
              binder.bindValue(assignment == null ? node : assignment.operand(0), null, "CALL"));
      binder.callAtPosition(
          node,
          () ->
              DdlBinder.translateInexact(
                  schema, () -> ddl.writeArgument(argument.name(), DataType.TEXT, null)));
      arguments.add(argument);
    }
    TargetLocation procedure =
        new TargetLocation(
            schema.label(), schema.site(), schema.schema(), matches.getFirst().name(), null);
    return BoundDdl.of(
        "CALL " + schema.label(),
        new DdlOperation.CallProcedure(procedure, arguments, matches.getFirst().mayCommit()));
  }
}
