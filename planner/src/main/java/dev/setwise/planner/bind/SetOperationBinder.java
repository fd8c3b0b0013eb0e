package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlSetOperator;

/** Binds UNION, INTERSECT and EXCEPT, all as operators over a UNION ALL. */
final class SetOperationBinder {
  private static final Literal LEFT_SIDE = new Literal(DataType.INT, 0L);
  private static final Literal RIGHT_SIDE = new Literal(DataType.INT, 1L);

  private final BindState state;

  SetOperationBinder(BindState state) {
    this.state = state;
  }

  static boolean preservesDuplicates(SqlNode operation) {
    return ((SqlSetOperator) ((SqlCall) operation).getOperator()).isAll();
  }

  BoundRelation bindSetOperation(SqlCall operation, NameScope outerScope) {
    SqlKind kind = operation.getKind();
    boolean isAll = preservesDuplicates(operation);
    List<SqlNode> operands = new ArrayList<>();
    SqlNode leftOperand = operation;
    do {
      operands.add(((SqlCall) leftOperand).operand(1));
      leftOperand = ((SqlCall) leftOperand).operand(0);
    } while (leftOperand.getKind() == kind
        && (kind == SqlKind.UNION
            ? !isAll || preservesDuplicates(leftOperand)
            : preservesDuplicates(leftOperand) == isAll && kind == SqlKind.EXCEPT));
    operands.add(leftOperand);
    Collections.reverse(operands);

    List<BoundRelation> inputs = new ArrayList<>();
    for (SqlNode operand : operands) {
      inputs.add(new QueryBinder(state).bindQuery(operand, outerScope));
    }
    boolean hasNoColumns = inputs.stream().allMatch(input -> input.fields().isEmpty());
    if (hasNoColumns) {
      // Rows without columns are all equal, like rows of one constant.
      inputs.replaceAll(SetOperationBinder::addConstantField);
    }
    BoundRelation result = removeDuplicates(buildUnionAll(inputs, operands, kind), operation);
    return hasNoColumns ? BoundRelation.of(result.rel(), List.of()) : result;
  }

  private static BoundRelation addConstantField(BoundRelation input) {
    Column constant = new Column("constant", DataType.INT);
    return BoundRelation.of(
        Project.appendColumns(input.rel(), Map.of(constant, LEFT_SIDE)),
        List.of(BoundField.of("constant", constant)));
  }

  /** Applies {@code operation} to the {@code union} of its operands. */
  private BoundRelation removeDuplicates(BoundRelation union, SqlCall operation) {
    SqlKind kind = operation.getKind();
    boolean isAll = preservesDuplicates(operation);
    if (kind == SqlKind.UNION && isAll) {
      return union;
    }

    union.fields().forEach(field -> state.requireComparable(field.column(), "=", operation));
    return kind == SqlKind.UNION
        ? applyDistinct(union, List.of())
        : buildIntersectOrExcept(union, kind, isAll);
  }

  /** Removes duplicate rows from {@code input}. */
  static BoundRelation applyDistinct(BoundRelation input, List<SortKey> order) {
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    List<BoundField> fields = groupFields(input.fields(), calls);
    return new BoundRelation(new Aggregate(input.rel(), listColumns(fields), calls), fields, order);
  }

  /**
   * Returns the output fields of an aggregate that groups by all {@code fields}. Each raw-text
   * column is taken from one row of the group.
   */
  private static List<BoundField> groupFields(
      List<BoundField> fields, Map<Column, AggregateCall> calls) {
    List<BoundField> groupedFields = new ArrayList<>(fields.size());
    for (BoundField field : fields) {
      Column rawTextColumn = null;
      if (field.rawText() != null) {
        rawTextColumn = field.rawText().createCopy();
        calls.put(rawTextColumn, AggregateCall.of("min", DataType.TEXT, field.rawText()));
      }
      groupedFields.add(BoundField.of(field.name(), field.column(), rawTextColumn));
    }
    return groupedFields;
  }

  private static List<Column> listColumns(List<BoundField> fields) {
    return fields.stream().map(BoundField::column).toList();
  }

  /** Filters rows by their occurrence counts in the first input and in the other inputs. */
  private static BoundRelation buildIntersectOrExcept(
      BoundRelation tagged, SqlKind kind, boolean isAll) {
    List<Column> keys = listColumns(tagged.fields());
    List<Column> outputColumns = tagged.rel().getColumns();
    Column side = outputColumns.get(outputColumns.size() - 1);
    boolean isExcept = kind == SqlKind.EXCEPT;
    if (!isAll) {
      Map<Column, AggregateCall> calls = new LinkedHashMap<>();
      List<BoundField> fields = groupFields(tagged.fields(), calls);
      Column maxSide = new Column("last side", DataType.INT);
      calls.put(maxSide, AggregateCall.of("max", DataType.INT, side));
      List<Expr> conditions =
          new ArrayList<>(
              List.of(Call.ofPredicate("=", maxSide, isExcept ? LEFT_SIDE : RIGHT_SIDE)));
      if (!isExcept) {
        Column minSide = new Column("first side", DataType.INT);
        calls.put(minSide, AggregateCall.of("min", DataType.INT, side));
        conditions.add(Call.ofPredicate("=", minSide, LEFT_SIDE));
      }
      return BoundRelation.of(
          new Filter(new Aggregate(tagged.rel(), keys, calls), conditions), fields);
    }
    Column rowNumber = new Column("repeat", DataType.BIGINT);
    Column rightCount = new Column("others", DataType.BIGINT);
    Map<Column, WindowCall> calls = new LinkedHashMap<>();
    calls.put(rowNumber, WindowCall.ofRowNumber(keys, List.of(new SortKey(side, false, false))));
    calls.put(
        rightCount,
        new WindowCall(AggregateCall.of("sum", DataType.BIGINT, side), keys, List.of(), null));
    List<Expr> conditions =
        List.of(
            Call.ofPredicate("=", side, LEFT_SIDE),
            Call.ofPredicate(isExcept ? ">" : "<=", rowNumber, rightCount));
    return BoundRelation.of(
        new Filter(new Window(tagged.rel(), calls), conditions), tagged.fields());
  }

  /**
   * Returns the common column types of {@code inputs}, or throws at the first input with a
   * different column count.
   */
  List<DataType> resolveCommonTypes(List<BoundRelation> inputs, List<SqlNode> nodes, SqlKind kind) {
    int columnCount = inputs.get(0).fields().size();
    for (int i = 1; i < inputs.size(); i++) {
      if (inputs.get(i).fields().size() != columnCount) {
        throw state.createError(
            SqlState.SYNTAX_ERROR,
            "each query of " + kind + " must have " + columnCount + " columns",
            nodes.get(i));
      }
    }
    List<DataType> types = new ArrayList<>();
    for (int i = 0; i < columnCount; i++) {
      List<Expr> values = listColumnValues(inputs, i);
      types.add(
          state.callAtPosition(nodes.get(1), () -> Coercions.findCommonType(values, kind.name())));
    }
    return types;
  }

  /**
   * Returns column {@code index} of each input. If any of them is text, a file column contributes
   * its raw text.
   */
  private static List<Expr> listColumnValues(List<BoundRelation> inputs, int index) {
    boolean hasTextColumn = false;
    for (BoundRelation input : inputs) {
      hasTextColumn |= input.fields().get(index).getUncoercedValue().type().kind().isText();
    }
    List<Expr> values = new ArrayList<>(inputs.size());
    for (BoundRelation input : inputs) {
      BoundField field = input.fields().get(index);
      values.add(
          hasTextColumn && field.rawText() != null ? field.rawText() : field.getUncoercedValue());
    }
    return values;
  }

  /**
   * Builds the UNION ALL of {@code inputs}. Unless {@code kind} is UNION, the last column
   * distinguishes the first input from the others.
   */
  BoundRelation buildUnionAll(List<BoundRelation> inputs, List<SqlNode> nodes, SqlKind kind) {
    List<DataType> types = resolveCommonTypes(inputs, nodes, kind);
    Map<Column, List<Expr>> outputColumns = new LinkedHashMap<>();
    List<BoundField> fields = new ArrayList<>();
    for (int i = 0; i < types.size(); i++) {
      BoundField firstField = inputs.get(0).fields().get(i);
      Column column = new Column(firstField.name(), types.get(i));
      outputColumns.put(column, listColumnValues(inputs, i));
      List<Expr> rawTexts = new ArrayList<>();
      for (BoundRelation input : inputs) {
        rawTexts.add(input.fields().get(i).rawText());
      }
      Column rawTextColumn = null;
      if (!rawTexts.contains(null)) {
        rawTextColumn = new Column(firstField.name(), DataType.TEXT);
        outputColumns.put(rawTextColumn, rawTexts);
      }
      fields.add(
          new BoundField(firstField.name(), column, rawTextColumn, null, firstField.hidden()));
    }
    if (kind != SqlKind.UNION) {
      List<Expr> sides = new ArrayList<>(Collections.nCopies(inputs.size(), RIGHT_SIDE));
      sides.set(0, LEFT_SIDE);
      outputColumns.put(new Column("side", DataType.INT), sides);
    }
    List<Column> columns = List.copyOf(outputColumns.keySet());
    List<Rel> rels = new ArrayList<>();
    List<List<Column>> sources = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      List<Expr> values = new ArrayList<>();
      for (List<Expr> columnValues : outputColumns.values()) {
        values.add(columnValues.get(i));
      }
      Rel rel = coerceInput(inputs.get(i).rel(), values, columns, nodes.get(i));
      rels.add(rel);
      sources.add(rel.getColumns());
    }
    return BoundRelation.of(new Union(columns, rels, sources), fields);
  }

  /**
   * Returns a projection with exactly one column per value, cast to the types of {@code
   * targetColumns}.
   */
  Rel coerceInput(Rel input, List<Expr> values, List<Column> targetColumns, SqlNode node) {
    Map<Column, Expr> projected = new LinkedHashMap<>();
    for (int i = 0; i < values.size(); i++) {
      Expr value = state.applyImplicitCast(values.get(i), targetColumns.get(i).type(), node);
      boolean isPassThrough = value instanceof Column column && !projected.containsKey(column);
      projected.put(isPassThrough ? (Column) value : targetColumns.get(i).createCopy(), value);
    }
    return Project.of(input, projected);
  }
}
