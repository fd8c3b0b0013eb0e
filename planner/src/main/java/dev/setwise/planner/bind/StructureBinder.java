package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.function.RecordForms;
import dev.setwise.core.function.RecordTypes;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.StructureSyntax;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.FunctionCatalog;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOperator;
import org.jspecify.annotations.Nullable;

/** Binds the expressions that build or decompose rows, arrays and JSON values. */
final class StructureBinder {
  private final BindState state;
  private final NameScope scope;
  private final ExprBinder exprBinder;

  StructureBinder(BindState state, NameScope scope, ExprBinder exprBinder) {
    this.state = state;
    this.scope = scope;
    this.exprBinder = exprBinder;
  }

  /** Returns the bound expression, or null if {@code call} is not one of these. */
  @Nullable Expr bindCall(SqlCall call) {
    SqlOperator operator = call.getOperator();
    List<SqlNode> operands = call.getOperandList();
    if (call.getKind() == SqlKind.ROW) {
      return new RowConstructorBinder(state, scope, exprBinder).bindRecord(call);
    } else if (call.getKind() == SqlKind.ITEM) {
      return bindSubscripts(operator.getName(), exprBinder.bindExpressions(operands));
    } else if (operator.equals(StructureSyntax.FIELD)) {
      return bindFieldSelection(exprBinder.bindExpression(call.operand(0)), call.operand(1));
    } else if (operator.equals(StructureSyntax.IS_JSON)) {
      List<Expr> args = exprBinder.bindExpressions(operands);
      if (JsonTypes.isJson(args.getFirst().type())) {
        args.set(0, Coercions.castExplicitly(args.getFirst(), DataType.TEXT, state.zone));
      }
      return exprBinder.resolveFunction("is_json", args);
    } else if (call.getKind() == SqlKind.CAST
        && operands.getFirst().getKind() == SqlKind.ARRAY_VALUE_CONSTRUCTOR) {
      return bindArrayCast(call.operand(0), call.operand(1));
    } else if (call.getKind() == SqlKind.CAST) {
      return bindRowTypeCast(call.operand(0), call.operand(1));
    } else if (RecordFunctionBinder.isRecordFunction(call)) {
      return new RecordFunctionBinder(state, exprBinder, call).bindAsValue();
    } else if (SqlJsonBinder.isScalarFunction(call)) {
      return new SqlJsonBinder(state, exprBinder).bindScalarFunction(call);
    }
    boolean isVariadicJsonCall =
        !operands.isEmpty()
            && StructureSyntax.isCallOf(operands.getLast(), StructureSyntax.VARIADIC)
            && operator.getName().matches("jsonb?_(build|extract)_.*");
    return isVariadicJsonCall
        ? exprBinder.resolveFunction(operator.getName(), exprBinder.bindExpressions(operands))
        : null;
  }

  /** Binds {@code ARRAY[...]::type}, whose elements are cast before they need a common type. */
  private Expr bindArrayCast(SqlCall constructor, TypeName type) {
    List<Expr> items = exprBinder.bindExpressions(constructor.getOperandList());
    boolean hasOneType = items.stream().map(Expr::type).distinct().count() <= 1;
    if (!hasOneType && type.getDimensions() > 0) {
      items.replaceAll(item -> exprBinder.bindCast(item, type, item.type().name().endsWith("[]")));
    }
    return exprBinder.bindCast(exprBinder.resolveFunction("array", items), type, true);
  }

  /**
   * Binds a cast to the row type of a table with an unqualified name. Returns null for any other
   * type; a site resolves a qualified name.
   */
  private @Nullable Expr bindRowTypeCast(SqlNode valueNode, TypeName type) {
    String name = type.getCanonicalName();
    if (type.getDimensions() > 0 || name.contains(".") || RecordTypes.isNativeTypeName(name)) {
      return null;
    }
    List<Column> fields = RecordFunctionBinder.findRowType(state, name);
    if (fields.isEmpty() || isBuiltInType(type)) {
      return null;
    }
    Expr value = exprBinder.bindExpression(valueNode);
    if (value instanceof Literal && value.type().kind() == TypeKind.UNKNOWN) {
      return Coercions.castExplicitly(value, RecordTypes.of(fields), state.zone);
    } else if (!RecordTypes.isRecord(value.type())
        || RecordTypes.listFields(value.type()).size() != fields.size()) {
      throw new SetwiseException(
          SqlState.CANNOT_COERCE,
          "only a literal or a row of %d fields can be cast to %s"
              .formatted(fields.size(), type.getCanonicalName()));
    }
    return RecordForms.mapFields(
        value,
        values ->
            RecordForms.buildRecord(
                fields.stream().map(Column::getName).toList(),
                IntStream.range(0, fields.size())
                    .mapToObj(i ->
                        Coercions.castExplicitly(values.get(i), fields.get(i).type(), state.zone))
                    .toList(),
                state.zone));
  }

  /** Returns whether {@code type} is built in at a PostgreSQL site, as point is. */
  private boolean isBuiltInType(TypeName type) {
    try {
      exprBinder.bindCast(Literal.ofNull(DataType.UNKNOWN), type, true);
      return true;
    } catch (SetwiseException error) {
      return !error.hasState(SqlState.UNDEFINED_OBJECT);
    }
  }

  private Expr bindSubscripts(String function, List<Expr> args) {
    DataType type = args.getFirst().type();
    if (!type.name().endsWith("[]")
        && !((JsonTypes.isJsonb(type) || JsonTypes.isNestedText(type))
            && (function.equals("subscript") || JsonTypes.isNestedText(type)))) {
      throw new SetwiseException(
              type.kind() == TypeKind.OTHER && !type.name().equals("json")
                  ? SqlState.FEATURE_NOT_SUPPORTED
                  : SqlState.DATATYPE_MISMATCH,
              "type " + type + " does not support a " + function)
          .withHint("Cast the value to an array type, or subscript it as jsonb.");
    }
    for (int i = 1; i < args.size(); i++) {
      if (args.get(i).type().kind().isNumber() && !args.get(i).type().kind().isInteger()) {
        args.set(i, Coercions.castForAssignment(args.get(i), DataType.INT, state.zone));
      }
    }
    return exprBinder.resolveFunction(function, args);
  }

  private Expr bindFieldSelection(Expr value, SqlIdentifier nameNode) {
    if (nameNode.isStar()) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED, "(row).* is allowed only in a select list, without AS");
    }
    Identifier name = Identifier.fromLastPart(nameNode);
    if (JsonTypes.isNestedText(value.type())) {
      return exprBinder.resolveFunction("->", List.of(value, Literal.of(name.text())));
    } else if (!RecordTypes.isRecord(value.type())) {
      return state.siteCalls.selectField(value, name.text());
    }
    List<Column> fields = RecordTypes.listFields(value.type());
    List<Column> matches = name.findMatches(fields, Column::getName);
    if (matches.size() != 1) {
      throw new SetwiseException(
          matches.isEmpty() ? SqlState.UNDEFINED_COLUMN : SqlState.AMBIGUOUS_COLUMN,
          "field %s %s in a row with the fields %s"
              .formatted(name, matches.isEmpty() ? "does not exist" : "is ambiguous", fields));
    }
    return RecordForms.listFields(value).get(fields.indexOf(matches.getFirst()));
  }

  /** Converts a file's nested values to JSON, if {@code name} is a site's built-in for JSON. */
  static SiteCallResolver.CallArguments convertNestedText(
      String name, SiteCallResolver.CallArguments arguments, ZoneId zone) {
    List<Expr> values = new ArrayList<>(arguments.values());
    List<FunctionCatalog.Argument> declarations = new ArrayList<>(arguments.declarations());
    for (int i = 0; i < values.size(); i++) {
      if (JsonTypes.isNestedText(values.get(i).type()) && name.matches(".*(json|@[?@]).*")) {
        DataType type = name.contains("json_") ? JsonTypes.JSON : JsonTypes.JSONB;
        values.set(i, Coercions.castExplicitly(values.get(i), type, zone));
        declarations.set(i, new FunctionCatalog.Argument(type, declarations.get(i).name(), false));
      }
    }
    return new SiteCallResolver.CallArguments(values, declarations);
  }

  /** Returns whether {@code node} is {@code (row).*}. */
  static boolean isFieldExpansion(SqlNode node) {
    return StructureSyntax.isCallOf(node, StructureSyntax.FIELD)
        && ((SqlCall) node).<SqlIdentifier>operand(1).isStar();
  }

  /** Binds {@code (row).*}, and passes each field's name and value to {@code consumer}. */
  static void expandFields(ExprBinder exprBinder, SqlNode node, BiConsumer<String, Expr> consumer) {
    Expr row = exprBinder.bindExpression(((SqlCall) node).operand(0));
    if (!RecordTypes.isRecord(row.type())) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED, "(value).* is not supported for type " + row.type())
          .withHint("Select each field by name.");
    }
    Iterator<Expr> values = RecordForms.listFields(row).iterator();
    RecordTypes.listFields(row.type())
        .forEach(field -> consumer.accept(field.getName(), values.next()));
  }

  /** Returns the column label of one of these expressions, or null. */
  static @Nullable String findLabel(SqlCall call) {
    if (call.getOperator().equals(StructureSyntax.FIELD)) {
      return call.<SqlIdentifier>operand(1).getSimple();
    }
    return call.getKind() == SqlKind.ROW
        ? "row"
        : SqlJsonBinder.isScalarFunction(call) ? call.getOperator().getName() : null;
  }
}
