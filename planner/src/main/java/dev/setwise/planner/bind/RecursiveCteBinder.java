package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlWith;
import org.apache.calcite.sql.SqlWithItem;

/** Binds a CTE of WITH RECURSIVE that references itself. */
final class RecursiveCteBinder {
  private static final int MAX_WIDENINGS = 4;

  private final BindState state;
  private final SqlWithItem item;
  private final CommonTableExpression table;
  private final Object identity = new Object();
  private int referenceCount;

  RecursiveCteBinder(BindState state, SqlWithItem item, CommonTableExpression table) {
    this.state = state;
    this.item = item;
    this.table = table;
  }

  BoundRelation bindRecursiveCte(NameScope scope) {
    QueryBinder queryBinder = new QueryBinder(state);
    SqlNode query = item.query;
    if (query instanceof SqlWith with) {
      scope = CommonTableExpression.declareWithClause(state, with, scope);
      query = with.body;
    }
    if (query instanceof SqlOrderBy orderByNode && orderByNode.query.getKind() == SqlKind.UNION) {
      throw state.createError(
          SqlState.FEATURE_NOT_SUPPORTED,
          "a recursive query takes no ORDER BY, LIMIT or OFFSET",
          query);
    }
    SearchCycleBinder searchCycle =
        SearchCycleBinder.hasClauses(item) ? new SearchCycleBinder(state, item) : null;
    if (query.getKind() != SqlKind.UNION) {
      return CommonTableExpression.applyColumnAliases(
          state, item, queryBinder.bindQuery(query, scope));
    }
    List<SqlNode> terms = ((SqlCall) query).getOperandList();
    boolean isUnionAll = SetOperationBinder.preservesDuplicates(query);
    BoundRelation userSeed =
        CommonTableExpression.applyColumnAliases(
            state, item, queryBinder.bindQuery(terms.get(0), scope));
    BoundRelation seed = searchCycle == null ? userSeed : searchCycle.extendSeed(userSeed);
    List<DataType> types = Column.getTypes(seed.fields().stream().map(BoundField::column).toList());
    SetOperationBinder setOperationBinder = new SetOperationBinder(state);
    for (int iteration = 0; iteration < MAX_WIDENINGS; iteration++) {
      List<DataType> assumedTypes = types;
      referenceCount = 0;
      table.recursiveReference =
          () -> {
            BoundRelation reference = createSelfReference(seed, assumedTypes);
            return searchCycle == null ? reference : searchCycle.extendSelfReference(reference);
          };
      BoundRelation step =
          searchCycle == null
              ? queryBinder.bindQuery(terms.get(1), scope)
              : searchCycle.bindStep(terms.get(1), scope);
      table.recursiveReference = null;
      if (referenceCount == 0) {
        BoundRelation union =
            setOperationBinder.buildUnionAll(List.of(seed, step), terms, SqlKind.UNION);
        return isUnionAll ? union : SetOperationBinder.applyDistinct(union, List.of());
      }
      checkReference(step.rel(), terms.get(1));
      BoundRelation result = createSelfReference(seed, assumedTypes);
      // A NULL in the non-recursive term takes its type from the recursive term.
      BoundRelation initialRelation = iteration == 0 ? seed : result;
      types =
          widenTypes(
              assumedTypes,
              setOperationBinder.resolveCommonTypes(
                  List.of(initialRelation, step), terms, SqlKind.UNION),
              iteration);
      if (types.equals(assumedTypes)) {
        List<Column> columns = result.rel().getColumns();
        Rel seedRel =
            setOperationBinder.coerceInput(
                seed.rel(), listFieldValues(seed), columns, terms.get(0));
        Rel stepRel =
            setOperationBinder.coerceInput(
                step.rel(), listFieldValues(step), columns, terms.get(1));
        if (!isUnionAll) {
          columns.forEach(column -> state.requireComparable(column, "=", item.name));
        }
        BoundRelation rows =
            BoundRelation.of(
                new RecursiveUnion(identity, columns, seedRel, stepRel, isUnionAll),
                result.fields());
        return searchCycle == null ? rows : searchCycle.buildResult(rows);
      }
    }
    throw state
        .createError(
            SqlState.DATATYPE_MISMATCH,
            "the types of " + Identifier.fromLastPart(item.name) + " change in each iteration",
            item.name)
        .withHint("Cast the columns of the non-recursive term.");
  }

  private static List<Expr> listFieldValues(BoundRelation relation) {
    return relation.fields().stream().map(BoundField::getUncoercedValue).toList();
  }

  /**
   * A decimal that widens in one iteration would widen again in the next, so it gets the maximum
   * precision at once.
   */
  private static List<DataType> widenTypes(
      List<DataType> assumedTypes, List<DataType> requiredTypes, int iteration) {
    List<DataType> types = new ArrayList<>(requiredTypes);
    for (int i = 0; i < types.size(); i++) {
      DataType type = types.get(i);
      if (type.kind() == TypeKind.DECIMAL && !type.equals(assumedTypes.get(i))) {
        types.set(
            i,
            iteration == 0
                ? DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, type.scale())
                : DataType.NUMERIC);
      }
    }
    return types;
  }

  private BoundRelation createSelfReference(BoundRelation seed, List<DataType> types) {
    referenceCount++;
    List<BoundField> fields = new ArrayList<>();
    for (BoundField field : seed.fields()) {
      fields.add(BoundField.of(field.name(), new Column(field.name(), types.get(fields.size()))));
    }
    return BoundRelation.of(
        new RecursiveScan(identity, fields.stream().map(BoundField::column).toList()), fields);
  }

  private void checkReference(Rel step, SqlNode term) {
    String violation = null;
    if (SubqueryTraversal.listOperators(step).stream().filter(this::isReference).count() > 1) {
      violation = "more than once";
    } else if (!step.anyMatch(this::isReference) && SubqueryTraversal.readsOuterRecursion(step)) {
      violation = "within a subquery";
    } else if (step.anyMatch(rel -> rel instanceof Join join && isReferenceOnNullableSide(join))) {
      violation = "on the nullable side of an outer join";
    }
    if (violation != null) {
      throw state.createError(
          SqlState.INVALID_RECURSION,
          Identifier.fromLastPart(item.name) + " must not refer to itself " + violation,
          term);
    }
  }

  private boolean isReferenceOnNullableSide(Join join) {
    return join.getJoinKind() == Join.JoinKind.FULL
        ? join.anyMatch(this::isReference)
        : join.getJoinKind() == Join.JoinKind.LEFT && join.getRight().anyMatch(this::isReference);
  }

  private boolean isReference(Rel rel) {
    return rel instanceof RecursiveScan recursiveScan
        && recursiveScan.getRecursionId().equals(identity);
  }
}
