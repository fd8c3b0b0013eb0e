package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * The select list of one query, and the resolution of terms in other clauses that may reference it.
 */
final class SelectList {
  /**
   * A value that the query computes for each result row. Only a labelled item is an output column.
   */
  static final class SelectItem {
    final String label;
    Expr value;
    @Nullable Expr rawText;
    final @Nullable Expr untyped;
    final SqlNode node;

    SelectItem(
        String label, Expr value, @Nullable Expr rawText, @Nullable Expr untyped, SqlNode node) {
      this.label = label;
      this.value = value;
      this.rawText = rawText;
      this.untyped = untyped;
      this.node = node;
    }
  }

  private final BindState state;
  private final NameScope scope;
  private final ExprBinder exprBinder;
  private final List<SelectItem> items = new ArrayList<>();
  private final Map<String, List<SelectItem>> itemsByLabel = new HashMap<>();
  private final Map<Expr, SelectItem> itemsByValue = new HashMap<>();
  private final int outputCount;

  SelectList(BindState state, NameScope scope, ExprBinder exprBinder, List<SqlNode> nodes) {
    this.state = state;
    this.scope = scope;
    this.exprBinder = exprBinder;
    state.sequences.addRow(nodes);
    for (SqlNode node : nodes) {
      if (node instanceof SqlIdentifier name && name.isStar()) {
        expandStar(name);
      } else if (StructureBinder.isFieldExpansion(node)) {
        StructureBinder.expandFields(
            exprBinder, node, (label, value) -> addItem(label, value, node));
      } else if (node.getKind() == SqlKind.AS) {
        SqlCall aliasCall = (SqlCall) node;
        addItem(
            aliasCall.<SqlIdentifier>operand(1).getSimple(),
            exprBinder.bindExpression(aliasCall.operand(0)),
            aliasCall.operand(0));
      } else {
        Expr value = exprBinder.bindExpression(node);
        addItem(exprBinder.deriveLabel(node), value, node);
      }
    }
    outputCount = items.size();
    for (SelectItem item : items) {
      itemsByLabel
          .computeIfAbsent(Identifier.foldCase(item.label), key -> new ArrayList<>(1))
          .add(item);
    }
  }

  private void expandStar(SqlIdentifier star) {
    boolean isUnqualified = star.names.size() == 1;
    if (isUnqualified && scope.getRanges().isEmpty()) {
      throw state.createError(SqlState.SYNTAX_ERROR, "SELECT * needs a FROM clause", star);
    }
    for (BoundField field :
        isUnqualified
            ? RangeVariable.listVisibleFields(scope.getRanges())
            : state.callAtPosition(star, () -> scope.resolveRange(star)).fields) {
      if (!field.hidden()) {
        addItem(field.name(), exprBinder.bindField(field), star);
      }
    }
  }

  private SelectItem addItem(String label, Expr value, SqlNode node) {
    state.checkWidth(items.size() + 1, node);
    Expr untyped = value.type().kind() == TypeKind.UNKNOWN ? value : null;
    SelectItem item =
        new SelectItem(
            label, state.resolveUnknownType(value), exprBinder.findRawText(value), untyped, node);
    items.add(item);
    itemsByValue.putIfAbsent(item.value, item);
    return item;
  }

  List<SelectItem> getAllItems() {
    return items;
  }

  List<SelectItem> getOutputItems() {
    return items.subList(0, outputCount);
  }

  /**
   * Resolves a term of ORDER BY or DISTINCT ON, where an output label takes precedence over an
   * input column.
   */
  SelectItem resolveSortTerm(SqlNode node, String clause) {
    SelectItem item = findReferencedItem(node, clause);
    if (item != null) {
      return item;
    }
    Expr value = exprBinder.bindExpression(node);
    item = itemsByValue.get(state.resolveUnknownType(value));
    return item != null ? item : addItem("key", value, node);
  }

  /** Resolves like {@link #resolveSortTerm}, but adds no item to the select list. */
  Expr resolveSortValue(SqlNode node, String clause) {
    SelectItem item = findReferencedItem(node, clause);
    return item != null ? item.value : state.resolveUnknownType(exprBinder.bindExpression(node));
  }

  /**
   * Resolves a term of GROUP BY, where an input column takes precedence over an output label. An
   * expression resolves to the first item with its value, or else to an item that is not in the
   * list.
   */
  SelectItem resolveGroupTerm(SqlNode node) {
    boolean isInputColumn =
        node instanceof SqlIdentifier name
            && name.isSimple()
            && state.callAtPosition(
                node,
                () ->
                    RangeVariable.findField(scope.getRanges(), Identifier.fromLastPart(name))
                        != null);
    SelectItem item = isInputColumn ? null : findReferencedItem(node, "GROUP BY");
    return convertNestedKey(
        item != null
            ? item
            : itemsByValue.computeIfAbsent(
                state.resolveUnknownType(exprBinder.bindExpression(node)),
                value -> new SelectItem("key", value, null, null, node)));
  }

  /** Converts a key that is a file's nested value to jsonb, whose equality it has. */
  SelectItem convertNestedKey(SelectItem key) {
    if (JsonTypes.isNestedText(key.value.type())) {
      key.value = Coercions.castExplicitly(key.value, JsonTypes.JSONB, state.zone);
    }
    return key;
  }

  /**
   * Assigns distinct values to the {@code keys} that select the same expression, so that a grouping
   * set can contain one and leave another NULL, as in PostgreSQL. The first in the select list
   * keeps the expression, and GROUPING refers to the first in {@code keys}.
   */
  void separateDuplicateKeys(SequencedSet<SelectItem> keys) {
    QueryBlock block = scope.getBlock();
    Map<Expr, SelectItem> firstKeys = new HashMap<>();
    keys.forEach(key -> firstKeys.putIfAbsent(key.value, key));
    Set<Expr> usedValues = new HashSet<>();
    for (SelectItem item : items) {
      while (keys.contains(item) && !usedValues.add(item.value)) {
        // COALESCE of one argument is the identity, and no user expression binds to it.
        item.value = Call.of(Call.COALESCE, item.value.type(), item.value);
      }
    }
    block.groupingCalls.replaceAll((column, args) ->
        Exprs.mapAll(args, arg -> firstKeys.containsKey(arg) ? firstKeys.get(arg).value : arg));
    for (SelectItem key : keys) {
      if (!firstKeys.containsKey(key.value)) {
        key.rawText =
            key.rawText instanceof Column text
                ? Exprs.buildCaseWhen(
                    Exprs.buildIsNotNull(key.value),
                    block.addAggregate(AggregateCall.of("min", text.type(), text)))
                : null;
      }
    }
  }

  /** Returns the item that {@code node} references by label or ordinal position, or null. */
  @Nullable SelectItem findReferencedItem(SqlNode node, String clause) {
    if (node instanceof SqlIdentifier identifier && identifier.isSimple()) {
      Identifier name = Identifier.fromLastPart(identifier);
      List<SelectItem> matches =
          name.findMatches(
              itemsByLabel.getOrDefault(Identifier.foldCase(name.text()), List.of()),
              item -> item.label);
      for (SelectItem item : matches) {
        if (!item.value.equals(matches.get(0).value)) {
          throw state.createError(
              SqlState.AMBIGUOUS_COLUMN, clause + " " + name + " is ambiguous", node);
        }
      }
      return matches.isEmpty() ? null : matches.get(0);
    }
    if (!(node instanceof SqlLiteral)) {
      return null;
    }
    Literal constant = (Literal) exprBinder.bindExpression(node);
    if (constant.type().kind() == TypeKind.BOOLEAN) {
      return null;
    }
    if (!(constant.value() instanceof Long position)) {
      throw state.createError(
          SqlState.SYNTAX_ERROR, "a constant in " + clause + " must be a column's position", node);
    }
    if (position < 1 || position > outputCount) {
      throw state.createError(
          SqlState.INVALID_COLUMN_REFERENCE,
          clause + " position " + position + " is not in the select list",
          node);
    }
    return items.get(position.intValue() - 1);
  }
}
