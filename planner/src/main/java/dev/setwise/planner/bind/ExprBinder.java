package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.NamedParameter;
import dev.setwise.planner.parse.SyntaxExtensions;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlCharStringLiteral;
import org.apache.calcite.sql.SqlDynamicParam;
import org.apache.calcite.sql.SqlFunction;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.fun.SqlCase;
import org.jspecify.annotations.Nullable;

/** Binds the expressions of one scope. */
final class ExprBinder {
  private static final Set<String> CLOCK_PSEUDOCOLUMNS = Set.of("sysdate", "systimestamp");
  private static final Set<String> CODE_POINT_COLLATIONS =
      Set.of("C", "POSIX", "C.utf8", "C.UTF-8", "ucs_basic", "default");
  private static final String NO_LABEL = "?column?";

  private final BindState state;
  private final NameScope scope;
  private final PredicateBinder predicateBinder;
  private final ExtensionBinder extensionBinder;

  /** Maps a value that is read directly from a text file to its raw text. */
  private final Map<Expr, Expr> rawTextByValue = new HashMap<>();

  private final IdentityHashMap<SqlNode, String> subqueryLabels = new IdentityHashMap<>();
  private @Nullable Map<String, BoundRelation> subqueriesByText;

  ExprBinder(BindState state, NameScope scope) {
    this.state = state;
    this.scope = scope;
    this.predicateBinder = new PredicateBinder(state, this);
    this.extensionBinder = new ExtensionBinder(state, scope, this);
  }

  /**
   * Makes later subqueries with identical source text compare equal, as GROUP BY and DISTINCT
   * require.
   */
  void enableSubqueryMatching() {
    subqueriesByText = new HashMap<>();
  }

  /**
   * Binds {@code node}. The result has type UNKNOWN for a literal or parameter that has no type
   * yet.
   */
  Expr bindExpression(SqlNode node) {
    try {
      state.countTerm();
      Expr extension = extensionBinder.bindNode(node);
      Expr value = state.trackExpression(extension != null ? extension : convertNode(node), node);
      state.requireSingleEvaluation(value);
      return value;
    } catch (SetwiseException e) {
      throw state.attachPosition(e, node);
    }
  }

  List<Expr> bindExpressions(List<SqlNode> nodes) {
    List<Expr> bound = new ArrayList<>(nodes.size());
    for (SqlNode node : nodes) {
      bound.add(bindExpression(node));
    }
    return bound;
  }

  Expr bindCondition(SqlNode node, String construct) {
    Expr predicate = bindExpression(node);
    if (predicate.type().kind() != TypeKind.BOOLEAN
        && predicate.type().kind() != TypeKind.UNKNOWN) {
      throw state.createError(
          SqlState.DATATYPE_MISMATCH,
          construct + " needs a boolean, not type " + predicate.type(),
          node);
    }
    return state.applyImplicitCast(predicate, DataType.BOOLEAN, node);
  }

  RowConstructorBinder createRowBinder() {
    return new RowConstructorBinder(state, scope, this);
  }

  Expr bindField(BoundField field) {
    state.referencedColumns.add(field.column());
    if (field.rawText() != null) {
      rawTextByValue.put(field.column(), field.rawText());
    }
    return field.column();
  }

  @Nullable Expr findRawText(Expr value) {
    return value instanceof Column || value instanceof Subquery ? rawTextByValue.get(value) : null;
  }

  private Expr convertNode(SqlNode node) {
    if (node instanceof SqlIdentifier name) {
      return bindColumnReference(name);
    } else if (node instanceof SqlLiteral literal) {
      return bindLiteral(literal);
    } else if (node instanceof SqlDynamicParam marker) {
      return state.bindParameter(Integer.toString(marker.getIndex() + 1));
    } else if (node instanceof NamedParameter parameter) {
      String name = String.join(".", parameter.getNames());
      Expr argument = scope.findArgument(name);
      return argument != null ? argument : state.bindParameter(name);
    } else if (node.isA(SqlKind.QUERY)) {
      return bindScalarSubquery(node, 1).get(0);
    } else if (node instanceof SqlCase caseNode) {
      return bindCase(caseNode);
    } else if (node instanceof SqlCall call) {
      Expr predicate = predicateBinder.bindPredicate(call);
      return predicate != null ? predicate : bindCall(call);
    }
    throw new SetwiseException(
        SqlState.SYNTAX_ERROR, "an expression is expected here, but found " + node.getKind());
  }

  private Expr bindColumnReference(SqlIdentifier name) {
    Expr wholeRow = WholeRowBinder.bindWholeRow(state, scope, this, name);
    if (wholeRow != null) {
      return wholeRow;
    }
    if (name.isStar()) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED, "* is allowed only in a select list or in count(*)");
    }
    if (name.isSimple()
        && !name.isComponentQuoted(0)
        && CLOCK_PSEUDOCOLUMNS.contains(name.getSimple())
        && scope.findField(Identifier.fromLastPart(name)) == null) {
      return resolveFunction(name.getSimple(), List.of());
    }
    Expr sequenceValue = state.sequences.bindPseudoColumn(name, scope);
    return sequenceValue != null
        ? sequenceValue
        : bindField(scope.resolveColumn(name, state.tableResolver));
  }

  private static Literal bindLiteral(SqlLiteral literal) {
    if (literal instanceof SqlCharStringLiteral) {
      return ScalarValues.toLiteral(literal.getValueAs(String.class));
    }
    if (!(literal.getValue() instanceof BigDecimal number)) {
      return ScalarValues.toLiteral(literal.getValue());
    }
    int bits = number.scale() == 0 ? number.unscaledValue().bitLength() : Long.SIZE;
    return bits < Long.SIZE
        ? new Literal(bits < Integer.SIZE ? DataType.INT : DataType.BIGINT, number.longValueExact())
        : ScalarValues.toLiteral(number);
  }

  private Expr bindCall(SqlCall call) {
    Expr structure = new StructureBinder(state, scope, this).bindCall(call);
    if (structure != null) {
      return structure;
    }
    SqlOperator operator = call.getOperator();
    if (CallBinder.isFunctionCall(call)) {
      return new CallBinder(state, scope, this, call).bindCall();
    }
    if (operator.equals(SyntaxExtensions.COLLATE)) {
      return bindCollate(call);
    }
    return switch (call.getKind()) {
      case CAST -> bindCast(call.operand(0), call.operand(1));
      case OVERLAPS -> new RowConstructorBinder(state, scope, this).bindOverlaps(call);
      case ARRAY_VALUE_CONSTRUCTOR ->
          resolveFunction("array", bindExpressions(call.getOperandList()));

      case ARRAY_QUERY_CONSTRUCTOR -> bindArraySubquery(call.operand(0));

      case DEFAULT ->
          throw new SetwiseException(SqlState.SYNTAX_ERROR, "DEFAULT is not allowed here");
      case ARGUMENT_ASSIGNMENT ->
          throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED, "only a subplan takes arguments by name");
      default -> bindOperator(operator.getName(), bindExpressions(call.getOperandList()));
    };
  }

  /** Binds an operator, whose {@code name} is its symbol with an optional schema. */
  Expr bindOperator(String name, List<Expr> operands) {
    int dotIndex = name.lastIndexOf('.');
    if (dotIndex < 0) {
      return operands.size() == 2 && Call.COMPARISONS.contains(name)
          ? predicateBinder.buildComparison(name, operands.get(0), operands.get(1))
          : state.siteCalls.bindOperator(name, operands, args -> resolveFunction(name, args));
    }
    return state
        .siteCalls
        .resolveOperator(
            new Identifier(name.substring(0, dotIndex), false),
            name.substring(dotIndex + 1),
            operands,
            new SetwiseException(
                SqlState.UNDEFINED_FUNCTION, "operator " + name + " does not exist"))
        .toCall();
  }

  private Expr bindCast(SqlNode value, TypeName type) {
    if (value.getKind() == SqlKind.ROW && type.getCanonicalName().contains(".")) {
      return state.siteCalls.bindCast(
          bindExpressions(((SqlCall) value).getOperandList()),
          true,
          type,
          false,
          Coercions.createUndefinedTypeError(type.getCanonicalName()));
    }
    boolean isRowToText =
        value.getKind() == SqlKind.ROW
            && type.getDimensions() == 0
            && Coercions.resolveTypeName(type.getCanonicalName(), type.getModifiers())
                .kind()
                .isText();
    return bindCast(
        isRowToText
            ? new RowConstructorBinder(state, scope, this).bindAsText((SqlCall) value)
            : bindExpression(value),
        type,
        true);
  }

  /**
   * Casts {@code value} to {@code type} or, if {@code includeDimensions} is false, to the array's
   * element type.
   */
  Expr bindCast(Expr value, TypeName type, boolean includeDimensions) {
    boolean isArray = includeDimensions && type.getDimensions() > 0;
    try {
      return Coercions.castExplicitly(
          value, type.getCanonicalName() + (isArray ? "[]" : ""), type.getModifiers(), state.zone);
    } catch (SetwiseException error) {
      if (!SiteCallResolver.isRecoverable(error)) {
        throw error;
      }
      return state.siteCalls.bindCast(List.of(value), false, type, isArray, error);
    }
  }

  private Expr bindCollate(SqlCall call) {
    Expr value = state.resolveUnknownType(bindExpression(call.operand(0)));
    String collation = Identifier.fromLastPart(call.operand(1)).text();
    if (!value.type().kind().isText()) {
      throw new SetwiseException(
          SqlState.DATATYPE_MISMATCH, "type " + value.type() + " has no collation");
    }
    if (!CODE_POINT_COLLATIONS.contains(collation)) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED, "collation \"" + collation + "\" is not supported")
          .withHint("Text is compared by code point, as under COLLATE \"C\".");
    }
    return value;
  }

  /**
   * Resolves a call in the function registry. A function that accepts only text receives the raw
   * text of a file column.
   */
  Expr resolveFunction(String name, List<Expr> args) {
    try {
      return FunctionResolver.resolveCall(name, args, state.zone);
    } catch (SetwiseException mismatch) {
      if (!mismatch.hasState(SqlState.UNDEFINED_FUNCTION) || !Character.isLetter(name.charAt(0))) {
        throw mismatch;
      }
      List<Expr> rawTextArgs = new ArrayList<>(args);
      for (int i = 0; i < args.size(); i++) {
        Expr rawText = findRawText(args.get(i));
        if (rawText != null) {
          rawTextArgs.set(i, rawText);
          try {
            return FunctionResolver.resolveCall(name, rawTextArgs, state.zone);
          } catch (SetwiseException retryError) {
            mismatch.addSuppressed(retryError);
          }
        }
      }
      throw mismatch;
    }
  }

  /** Binds a call of a set-returning function. */
  Call bindSetReturningCall(SqlCall call) {
    return bindSetReturningCall(call, bindExpressions(call.getOperandList()));
  }

  Call bindSetReturningCall(SqlCall call, List<Expr> args) {
    return (Call)
        state.callAtPosition(call, () -> state.trackExpression(resolveCall(call, args), call));
  }

  /**
   * Resolves a scalar or set-returning {@code call} in the function registry, or else at a site.
   */
  Expr resolveCall(SqlCall call, List<Expr> args) {
    return state.siteCalls.bindWithFallback(
        args,
        values -> resolveFunction(call.getOperator().getName(), values),
        error ->
            new SiteFunctionBinder(state, call)
                .resolveFunction(
                    SiteCallResolver.CallArguments.ofPositional(args), Set.of(), List.of(), error));
  }

  private Expr bindCase(SqlCase caseNode) {
    List<Expr> conditions = new ArrayList<>();
    for (SqlNode predicate : caseNode.getWhenOperands()) {
      conditions.add(bindCondition(predicate, "CASE/WHEN"));
    }
    List<SqlNode> nodes = new ArrayList<>(caseNode.getThenOperands());
    nodes.add(Objects.requireNonNull(caseNode.getElseOperand()));
    List<Expr> results = bindExpressions(nodes);
    // PostgreSQL considers ELSE first, which decides between mutually convertible types.
    List<Expr> elseFirst = new ArrayList<>(results);
    Collections.rotate(elseFirst, 1);
    DataType type = Coercions.findCommonType(elseFirst, "CASE");
    List<Expr> args = new ArrayList<>();
    for (int i = 0; i < results.size(); i++) {
      if (i < conditions.size()) {
        args.add(conditions.get(i));
      }
      args.add(state.applyImplicitCast(results.get(i), type, nodes.get(i)));
    }
    return new Call(Call.CASE, args, type);
  }

  /** Binds a subquery with {@code columnCount} columns; -1 allows any number. */
  BoundRelation bindSubquery(SqlNode query, int columnCount) {
    String queryText =
        subqueriesByText == null ? "?" : state.source.getText(query.getParserPosition());
    boolean isMatchable = subqueriesByText != null && !queryText.contains("?");
    BoundRelation relation =
        isMatchable ? Objects.requireNonNull(subqueriesByText).get(queryText) : null;
    if (relation == null) {
      relation = new QueryBinder(state).bindQuery(query, scope);
      if (isMatchable) {
        Objects.requireNonNull(subqueriesByText).put(queryText, relation);
      }
    }
    if (columnCount >= 0 && relation.fields().size() != columnCount) {
      String expectedColumns = columnCount == 1 ? "one column" : columnCount + " columns";
      throw state.createError(
          SqlState.SYNTAX_ERROR,
          "the subquery must return " + expectedColumns + ", not " + relation.fields().size(),
          query);
    }
    return relation;
  }

  /** Binds a single-row subquery, and returns a scalar subquery for each of its columns. */
  List<Expr> bindScalarSubquery(SqlNode query, int columnCount) {
    BoundRelation relation = bindSubquery(query, columnCount);
    subqueryLabels.put(query, relation.fields().get(0).name());
    List<Expr> values = new ArrayList<>();
    for (BoundField field : relation.fields()) {
      Expr value = new Subquery(Subquery.SubqueryType.SCALAR, relation.rel(), field.column());
      if (field.rawText() != null) {
        rawTextByValue.put(
            value,
            state.trackExpression(
                new Subquery(Subquery.SubqueryType.SCALAR, relation.rel(), field.rawText()),
                query));
      }
      values.add(state.trackExpression(value, query));
    }
    return values;
  }

  /** Binds {@code ARRAY(query)}: an array of the subquery's rows, in their order. */
  private Expr bindArraySubquery(SqlNode query) {
    BoundRelation relation = bindSubquery(query, 1);
    Map<Column, AggregateCall> calls = new HashMap<>();
    Expr array =
        FunctionResolver.resolveAggregate(
            "array_agg",
            List.of(relation.fields().get(0).column()),
            false,
            relation.order(),
            state.zone,
            call -> {
              Column column = new Column("array", call.type());
              calls.put(column, call);
              return column;
            });
    Expr scalarSubquery =
        new Subquery(
            Subquery.SubqueryType.SCALAR, new Aggregate(relation.rel(), List.of(), calls), array);
    return resolveFunction(
        "coalesce",
        List.of(state.trackExpression(scalarSubquery, query), ScalarValues.toLiteral("{}")));
  }

  /** Returns the column label that PostgreSQL derives for a bound select item. */
  String deriveLabel(SqlNode node) {
    String inheritedLabel = findInheritedLabel(node);
    if (inheritedLabel != null) {
      return inheritedLabel;
    }
    if (node.getKind() == SqlKind.CAST) {
      return ((SqlCall) node).<TypeName>operand(1).getCanonicalName();
    }
    return node instanceof SqlCase ? "case" : NO_LABEL;
  }

  /**
   * Returns the label derived from a column or function name, which propagates through a cast or
   * CASE, or null.
   */
  private @Nullable String findInheritedLabel(SqlNode node) {
    if (node instanceof SqlIdentifier name && !name.isStar()) {
      boolean isPseudocolumn =
          name.isSimple()
              ? scope.findField(Identifier.fromLastPart(name)) == null
              : SequenceBinder.isPseudoColumn(name, scope);
      return isPseudocolumn
          ? name.names.getLast()
          : scope.resolveColumn(name, state.tableResolver).name();
    }
    if (node instanceof SqlCase caseNode) {
      return findInheritedLabel(Objects.requireNonNull(caseNode.getElseOperand()));
    }
    if (!(node instanceof SqlCall call) || node.isA(SqlKind.QUERY)) {
      return subqueryLabels.get(node);
    }
    if (call.getOperator() instanceof SqlFunction && call.getKind() == SqlKind.OTHER_FUNCTION) {
      return call.getOperator().getName();
    }
    if (CallBinder.isFunctionCall(call) || call.getOperator().equals(SyntaxExtensions.COLLATE)) {
      return findInheritedLabel(call.operand(0));
    }
    return switch (call.getKind()) {
      case CAST, ITEM -> findInheritedLabel(call.operand(0));
      case EXISTS -> "exists";
      case ARRAY_VALUE_CONSTRUCTOR, ARRAY_QUERY_CONSTRUCTOR -> "array";
      default -> StructureBinder.findLabel(call);
    };
  }
}
