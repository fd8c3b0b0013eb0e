package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.oracle.OracleTranslator;
import dev.setwise.planner.bind.oracle.SqlTemplates;
import dev.setwise.planner.parse.OracleSyntax;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.spi.SetwiseException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.SqlSelect;
import org.jspecify.annotations.Nullable;

/**
 * Binds the expressions that PostgreSQL does not have, and applies the translation of the source's
 * dialect. {@link ExprBinder} offers it each node first.
 */
final class ExtensionBinder implements OracleTranslator.BinderCallbacks {
  private final BindState state;
  private final NameScope scope;
  private final ExprBinder exprBinder;

  /** The node that is being passed back to {@link ExprBinder}. */
  private @Nullable SqlNode delegatedNode;

  ExtensionBinder(BindState state, NameScope scope, ExprBinder exprBinder) {
    this.state = state;
    this.scope = scope;
    this.exprBinder = exprBinder;
  }

  static boolean isOracle(BindState state) {
    SourceDialect dialect = state.source.getDialect();
    return (dialect != null ? dialect : state.tableResolver.getContext().getDialect())
        == SourceDialect.ORACLE;
  }

  /** Returns the translator of the Oracle dialect, for values that need no scope. */
  static OracleTranslator createTranslator(BindState state) {
    NameScope root = NameScope.createRoot(Map.of());
    return new OracleTranslator(
        new ExtensionBinder(state, root, new ExprBinder(state, root)), state.zone);
  }

  /**
   * Converts {@code value} for a column of {@code type}, as the source's dialect does implicitly.
   */
  static Expr convertForTarget(BindState state, Expr value, @Nullable DataType type, SqlNode node) {
    return type != null && isOracle(state)
        ? createTranslator(state).convertValue(value, type, node)
        : value;
  }

  /** Returns the value of {@code node}, or null if it has PostgreSQL's meaning. */
  @SuppressWarnings("ReferenceEquality")
  @Nullable Expr bindNode(SqlNode node) {
    if (node == delegatedNode) {
      delegatedNode = null;
      return null;
    } else if (node instanceof BoundExprNode bound) {
      return bound.value;
    }
    Expr value =
        switch (node) {
          case SqlIdentifier name when name.isSimple() -> bindPseudocolumn(name);
          case SqlCall call when call.getKind() == SqlKind.OTHER -> bindOperator(call);
          case SqlCall call when call.getKind() == SqlKind.CAST ->
              new CatalogFunctionBinder(state, this).bindCast(call);
          case SqlCall call when CatalogFunctionBinder.isEqualityTest(call) ->
              new CatalogFunctionBinder(state, this).bindOidComparison(call);
          case SqlCall call when CallBinder.isFunctionCall(call) -> bindFunction(call);
          default -> null;
        };
    if (value == null && isOracle(state)) {
      value = new OracleTranslator(this, state.zone).translateNode(node);
    }
    BiConsumer<SqlNode, Expr> listener = state.source.getExpressionListener();
    if (listener != null) {
      value = value != null ? value : bindUntranslated(node);
      listener.accept(node, value);
    }
    return value;
  }

  /** Binds a name that is not a column: a pseudocolumn, or a select item's alias. */
  private @Nullable Expr bindPseudocolumn(SqlIdentifier identifier) {
    QueryBlock block = scope.getBlock();
    Identifier name = Identifier.fromLastPart(identifier);
    if (block.aliasedItems != null && scope.findField(name) == null) {
      SelectList.SelectItem item = block.aliasedItems.findReferencedItem(identifier, "the alias");
      if (item != null) {
        return item.value;
      }
    }
    HierarchyBuilder hierarchy = block.hierarchy;
    return switch (name.quoted() ? "" : name.text()) {
      case "level", "connect_by_isleaf", "connect_by_iscycle" -> {
        // A query with CONNECT BY may read a table that has a column "level".
        if (hierarchy == null) {
          hierarchy = scope.findField(name) == null ? scope.findHierarchy() : null;
        }
        yield hierarchy == null ? null : hierarchy.bindPseudocolumn(name.text());
      }
      case "rownum" -> scope.findField(name) == null ? RownumBinder.bindRownum(block) : null;
      case "rowid", "ora_rowscn" -> {
        if (scope.findField(name) == null) {
          throw new SetwiseException(
                  SqlState.FEATURE_NOT_SUPPORTED,
                  name.text().toUpperCase(Locale.ROOT) + " is not supported")
              .withHint("Use the table's primary key.");
        }
        yield null;
      }
      default -> null;
    };
  }

  private @Nullable Expr bindOperator(SqlCall call) {
    SqlOperator operator = call.getOperator();
    if (operator.equals(OracleSyntax.OUTER_JOIN_MARK)) {
      List<Column> markedColumns = scope.getBlock().outerJoinMarks;
      if (markedColumns == null) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "(+) is supported only in the WHERE clause of a SELECT")
            .withHint("Write LEFT JOIN.");
      }
      BoundField field = scope.resolveColumn(call.operand(0), state.tableResolver);
      markedColumns.add(field.column());
      return exprBinder.bindField(field);
    } else if (operator.equals(OracleSyntax.PRIOR)) {
      return requireHierarchy(call).bindPrior(bindTypedOperand(call));
    } else if (operator.equals(OracleSyntax.CONNECT_BY_ROOT)) {
      return requireHierarchy(call).bindRoot(bindTypedOperand(call));
    } else if (OracleSyntax.isCallModifier(call)) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE, "this function does not accept " + operator.getName());
    }
    return null;
  }

  private Expr bindTypedOperand(SqlCall call) {
    return state.resolveUnknownType(exprBinder.bindExpression(call.operand(0)));
  }

  private @Nullable Expr bindFunction(SqlCall call) {
    if (call.getOperator().getName().equals("sys_connect_by_path") && call.operandCount() == 2) {
      return requireHierarchy(call)
          .bindPath(
              bindTemplate(
                  "concat($2, $1)",
                  List.of(bindAsText(call.operand(0)), bindAsText(call.operand(1))),
                  call));
    }
    return ExtendedAggregateBinder.isApplicable(call)
        ? new ExtendedAggregateBinder(state, scope.getBlock(), exprBinder, this, call).bindCall()
        : new CatalogFunctionBinder(state, this).bindFunction(call);
  }

  private HierarchyBuilder requireHierarchy(SqlCall call) {
    HierarchyBuilder hierarchy = scope.findHierarchy();
    if (hierarchy == null) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR,
          call.getOperator().getName().toUpperCase(Locale.ROOT) + " needs a query with CONNECT BY");
    }
    return hierarchy;
  }

  /** Binds {@code node}, and converts it to text as the source's dialect does. */
  Expr bindAsText(SqlNode node) {
    Expr value = state.resolveUnknownType(exprBinder.bindExpression(node));
    value = Objects.requireNonNullElse(exprBinder.findRawText(value), value);
    if (isOracle(state)) {
      value = new OracleTranslator(this, state.zone).convertValue(value, DataType.TEXT, node);
    }
    return value.type().kind().isText()
        ? value
        : Coercions.castExplicitly(value, DataType.TEXT, state.zone);
  }

  @Override
  public Expr bindOperand(SqlNode node) {
    return exprBinder.bindExpression(node);
  }

  @Override
  public Expr bindUntranslated(SqlNode node) {
    delegatedNode = node;
    return exprBinder.bindExpression(node);
  }

  @Override
  public boolean isColumn(SqlIdentifier name) {
    return scope.findField(Identifier.fromLastPart(name)) != null;
  }

  @Override
  public SqlNode wrapValue(Expr value, SqlNode origin) {
    return new BoundExprNode(value, origin);
  }

  @Override
  public @Nullable Expr findRawText(Expr value) {
    return exprBinder.findRawText(value);
  }

  @Override
  public Expr bindTemplate(String template, List<Expr> args, SqlNode origin) {
    Map<String, Expr> arguments = new HashMap<>();
    args.forEach(arg -> arguments.put("arg" + (arguments.size() + 1), arg));
    String sql =
        "SELECT " + SqlTemplates.expandPlaceholders(template, index -> ":arg" + (index + 1));
    SqlNode expression =
        ((SqlSelect) SqlTextParser.parseStatement(sql, "template")).getSelectList().getFirst();
    SqlSource callerSource = state.source;
    state.source = callerSource.toTemplateSource(origin.getParserPosition());
    try {
      return new ExprBinder(state, NameScope.createRoot(arguments)).bindExpression(expression);
    } finally {
      state.source = callerSource;
    }
  }
}
