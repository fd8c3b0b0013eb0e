package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.JsonForms;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.function.SqlJsonQuery;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.StructureSyntax;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlOperator;
import org.jspecify.annotations.Nullable;

/** Binds JSON_VALUE, JSON_QUERY, JSON_EXISTS, JSON_OBJECT, JSON_ARRAY and JSON_TABLE. */
final class SqlJsonBinder {
  /**
   * A path has its own date-time items, which are not implemented and do not compare as strings.
   */
  private static final Set<TypeKind> DATE_TIME_KINDS =
      Set.of(TypeKind.DATE, TypeKind.TIME, TypeKind.TIMESTAMP, TypeKind.TIMESTAMPTZ);

  private final BindState state;
  private final ExprBinder exprBinder;

  SqlJsonBinder(BindState state, ExprBinder exprBinder) {
    this.state = state;
    this.exprBinder = exprBinder;
  }

  static boolean isScalarFunction(SqlCall call) {
    SqlOperator operator = call.getOperator();
    return operator.equals(StructureSyntax.JSON_VALUE)
        || operator.equals(StructureSyntax.JSON_QUERY)
        || operator.equals(StructureSyntax.JSON_EXISTS)
        || isConstructor(call);
  }

  private static boolean isConstructor(SqlCall call) {
    return call.getOperator().equals(StructureSyntax.JSON_OBJECT)
        || call.getOperator().equals(StructureSyntax.JSON_ARRAY);
  }

  /** Binds JSON_OBJECT or JSON_ARRAY. Without RETURNING, the result is jsonb if an argument is. */
  private Expr bindConstructor(SqlCall call) {
    List<Expr> values = exprBinder.bindExpressions(call.<SqlNodeList>operand(0));
    TypeName returning = call.operandCount() > 2 ? call.operand(2) : null;
    boolean isJsonb =
        returning == null
            ? values.stream().anyMatch(value -> JsonTypes.isJsonb(value.type()))
            : returning.getCanonicalName().equals("jsonb");
    Expr json =
        new JsonForms(state.zone)
            .buildConstructor(
                values,
                call.getOperator().equals(StructureSyntax.JSON_OBJECT),
                call.<SqlLiteral>operand(1).booleanValue(),
                isJsonb ? JsonTypes.JSONB : JsonTypes.JSON);
    return returning == null
        ? json
        : state.applyAssignmentCast(json, RecordFunctionBinder.resolveType(returning), call);
  }

  Expr bindScalarFunction(SqlCall call) {
    if (isConstructor(call)) {
      return bindConstructor(call);
    }
    String mode = call.getOperator().getName().substring("json_".length()).toUpperCase(Locale.ROOT);
    return buildQuery(call, mode, bindDocument(call), bindVariables(call));
  }

  /**
   * Binds JSON_TABLE. Each path is a scan of its items. The NESTED paths of one level are a union,
   * which is left-joined to their parent's items.
   */
  BoundRelation bindTable(SqlCall call) {
    boolean raisesErrors = findClause(call, "ERROR_ON_ERROR") != null;
    BoundRelation table =
        bindPathRows(call, call.operand(1), bindDocument(call), bindVariables(call), raisesErrors);
    Set<String> names = new HashSet<>();
    for (BoundField field : table.fields()) {
      if (!names.add(field.name())) {
        throw new SetwiseException(
            SqlState.DUPLICATE_ALIAS, "JSON_TABLE has two columns named \"" + field.name() + "\"");
      }
    }
    return table;
  }

  private BoundRelation bindPathRows(
      SqlCall call, SqlNode path, Expr document, Expr variables, boolean raisesErrors) {
    Column item = new Column("item", JsonTypes.JSONB);
    Column ordinal = new Column("ordinality", DataType.BIGINT);
    Call items =
        Call.of(
            "json_path_items",
            JsonTypes.JSONB,
            document,
            bindPath(path),
            variables,
            new Literal(DataType.BOOLEAN, raisesErrors));
    Rel rows =
        findClause(call, "ORDINALITY") == null
            ? TableFunctionBinder.buildTableFunctionScan(state, item, items)
            : TableFunctionBinder.buildTableFunctionScan(
                state,
                List.of(item, ordinal),
                TableFunctionScan.combineCalls(List.of(items), true));
    Map<Column, Expr> values = new LinkedHashMap<>();
    List<BoundField> fields = new ArrayList<>();
    List<BoundRelation> nestedRows = new ArrayList<>();
    for (SqlCall clause : listClauses(call)) {
      String kind = clause.getOperator().getName();
      if (kind.equals("NESTED")) {
        nestedRows.add(bindPathRows(clause, clause.operand(0), item, variables, raisesErrors));
      } else if (kind.equals("COLUMN") || kind.equals("ORDINALITY")) {
        Expr value =
            kind.equals("COLUMN")
                ? buildQuery(clause, findColumnMode(clause), item, variables)
                : Coercions.castExplicitly(ordinal, DataType.INT, state.zone);
        Column column = new Column(clause.<SqlIdentifier>operand(0).getSimple(), value.type());
        values.put(column, state.trackExpression(value, clause));
        fields.add(BoundField.of(column.getName(), column));
      }
    }
    rows = state.appendColumns(rows, values);
    if (!nestedRows.isEmpty()) {
      BoundRelation children = combineSiblings(nestedRows);
      rows = new Join(Join.JoinKind.LEFT, rows, children.rel(), List.of());
      fields.addAll(children.fields());
    }
    return BoundRelation.of(rows, fields);
  }

  /** Returns the rows of all {@code siblings}, each with NULL in the others' columns. */
  private static BoundRelation combineSiblings(List<BoundRelation> siblings) {
    if (siblings.size() == 1) {
      return siblings.getFirst();
    }
    List<Column> columns =
        siblings.stream().flatMap(rows -> rows.fields().stream()).map(BoundField::column).toList();
    List<Rel> inputs = new ArrayList<>();
    for (BoundRelation sibling : siblings) {
      Map<Column, Expr> values = new LinkedHashMap<>();
      for (Column column : columns) {
        boolean isOwnColumn = sibling.rel().getColumnSet().contains(column);
        values.put(column.createCopy(), isOwnColumn ? column : Literal.ofNull(column.type()));
      }
      inputs.add(new Project(sibling.rel(), values));
    }
    List<Column> outputs = columns.stream().map(Column::createCopy).toList();
    return BoundRelation.of(
        new Union(outputs, inputs, inputs.stream().map(Rel::getColumns).toList()),
        outputs.stream().map(column -> BoundField.of(column.getName(), column)).toList());
  }

  private static String findColumnMode(SqlCall column) {
    TypeName type = Objects.requireNonNull(findClause(column, "RETURNING")).operand(0);
    boolean isStructured = type.getDimensions() > 0 || type.getCanonicalName().matches("jsonb?");
    return findClause(column, "EXISTS") != null
        ? "EXISTS"
        : isStructured || findClause(column, "QUERY") != null ? "QUERY" : "VALUE";
  }

  private Expr buildQuery(SqlCall call, String mode, Expr document, Expr variables) {
    SqlCall returning = findClause(call, "RETURNING");
    DataType type =
        returning != null
            ? RecordFunctionBinder.resolveType(returning.operand(0))
            : switch (mode) {
              case "VALUE" -> DataType.TEXT;
              case "QUERY" -> JsonTypes.JSONB;
              default -> DataType.BOOLEAN;
            };
    List<String> options = new ArrayList<>(List.of(mode));
    listClauses(call).stream()
        .filter(clause -> clause.operandCount() == 0)
        .forEach(clause -> options.add(clause.getOperator().getName()));
    Expr noResult = Literal.ofNull(type);
    Expr value =
        SqlJsonQuery.buildCall(
            List.of(document, bindPath(call.operand(1)), variables),
            options,
            bindBehavior(call, "ON_EMPTY", noResult, type),
            bindBehavior(call, "ON_ERROR", mode.equals("EXISTS") ? Literal.FALSE : noResult, type),
            type,
            state.zone);
    return returning == null ? value : exprBinder.bindCast(value, returning.operand(0), true);
  }

  private Expr bindBehavior(SqlCall call, String event, Expr defaultResult, DataType type) {
    SqlCall clause = findClause(call, event);
    return Coercions.castExplicitly(
        clause == null ? defaultResult : exprBinder.bindExpression(clause.operand(0)),
        type,
        state.zone);
  }

  private Expr bindDocument(SqlCall call) {
    Expr document = exprBinder.bindExpression(call.operand(0));
    return state.trackExpression(
        Coercions.castExplicitly(document, JsonTypes.JSONB, state.zone), call);
  }

  private Expr bindPath(SqlNode node) {
    boolean isCast =
        node.getKind() == SqlKind.CAST
            && ((SqlCall) node).<TypeName>operand(1).getCanonicalName().equals("jsonpath");
    Expr text = exprBinder.bindExpression(isCast ? ((SqlCall) node).operand(0) : node);
    Expr path = state.applyImplicitCast(text, DataType.TEXT, node);
    return state.callAtPosition(node, () -> SqlJsonQuery.validatePath(path));
  }

  private Expr bindVariables(SqlCall call) {
    List<Expr> args = new ArrayList<>();
    for (SqlCall clause : listClauses(call)) {
      if (clause.getOperator().getName().equals("PASSING")) {
        args.add(Literal.of(clause.<SqlIdentifier>operand(1).getSimple()));
        args.add(exprBinder.bindExpression(clause.operand(0)));
        if (DATE_TIME_KINDS.contains(args.getLast().type().kind())) {
          throw state
              .createError(
                  SqlState.FEATURE_NOT_SUPPORTED,
                  "PASSING does not support type " + args.getLast().type(),
                  clause.operand(0))
              .withHint("Extract the value, and compare it in SQL.");
        }
      }
    }
    return state.trackExpression(exprBinder.resolveFunction("jsonb_build_object", args), call);
  }

  private static List<SqlCall> listClauses(SqlCall call) {
    int firstIndex = call.getOperator().getName().equals("NESTED") ? 1 : 2;
    return call.getOperandList().stream().skip(firstIndex).map(SqlCall.class::cast).toList();
  }

  private static @Nullable SqlCall findClause(SqlCall call, String name) {
    return listClauses(call).stream()
        .filter(clause -> clause.getOperator().getName().equals(name))
        .findFirst()
        .orElse(null);
  }
}
