package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.JsonForms;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.function.RecordForms;
import dev.setwise.core.function.RecordTypes;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.StructureSyntax;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * Binds {@code json_to_record}, {@code json_populate_record} and their set and jsonb siblings. Each
 * field is extracted from the object and converted to its type.
 */
final class RecordFunctionBinder {
  /**
   * One field of the result.
   *
   * @param declaredType the type in the column definition list, if any
   * @param defaultValue the value for a key that the object lacks, if it is not NULL
   */
  private record Field(
      Column column, @Nullable TypeName declaredType, @Nullable Expr defaultValue) {}

  private final BindState state;
  private final ExprBinder exprBinder;
  private final SqlCall call;
  private final String name;
  private final DataType jsonType;

  RecordFunctionBinder(BindState state, ExprBinder exprBinder, SqlCall call) {
    this.state = state;
    this.exprBinder = exprBinder;
    this.call = call;
    this.name = call.getOperator().getName();
    this.jsonType = JsonTypes.getTypeOfFunction(name);
  }

  static boolean isRecordFunction(SqlCall call) {
    String name = call.getOperator().getName();
    return name.startsWith("json")
        && name.matches("jsonb?_(to|populate)_record(set)?")
        && call.operandCount() == (name.contains("_populate_") ? 2 : 1);
  }

  static DataType resolveType(TypeName type) {
    // The catalog names an array type by its element type, after an underscore.
    String name = type.getCanonicalName();
    boolean isArray = type.getDimensions() > 0 || name.startsWith("_");
    return Coercions.resolveTypeName(
        name.replaceFirst("^_", "") + (isArray ? "[]" : ""), type.getModifiers());
  }

  /** Returns the columns of the table {@code typeName}; empty if there is no such table. */
  static List<Column> findRowType(BindState state, String typeName) {
    List<TableReference> tables =
        state.tableResolver.findTables(
            new SqlIdentifier(List.of(typeName.split("\\.", -1)), SqlParserPos.ZERO));
    if (tables.isEmpty()) {
      return List.of();
    }
    state.addTableReference(tables.getFirst());
    return listColumns(tables.getFirst());
  }

  static List<Column> listColumns(TableReference table) {
    return table.table().columns().stream()
        .filter(column -> !column.hidden())
        .map(column -> new Column(column.name(), column.type()))
        .toList();
  }

  /**
   * Binds the call in FROM. Returns null if only a site knows its row type.
   *
   * @param definitions the name and type of each column in the column definition list
   */
  @Nullable BoundRelation bindInFrom(List<SqlNode> definitions) {
    List<Field> fields = resolveFields(definitions);
    if (fields.isEmpty()) {
      return null;
    }
    Expr document = bindDocument();
    Column object = new Column("object", jsonType);
    Rel rows =
        name.endsWith("set")
            ? TableFunctionBinder.buildTableFunctionScan(
                state, object, Call.of(jsonType + "_array_elements", jsonType, document))
            : state.appendColumns(Values.createSingleRow(), Map.of(object, document));
    Map<Column, Expr> values = new LinkedHashMap<>();
    fields.forEach(field -> values.put(field.column(), buildValue(field, object)));
    return BoundRelation.of(
        state.appendColumns(rows, values),
        values.keySet().stream().map(column -> BoundField.of(column.getName(), column)).toList());
  }

  /** Binds the call as a row value. Returns null if only a site knows its row type. */
  @Nullable Expr bindAsValue() {
    List<Field> fields = resolveFields(List.of());
    if (fields.isEmpty()) {
      return null;
    }
    Expr object =
        name.endsWith("set")
            ? exprBinder.bindExpression(
                StructureSyntax.createFunctionCall(
                    call, jsonType + "_array_elements", call.getOperandList().getLast()))
            : bindDocument();
    return RecordForms.buildRecord(
        fields.stream().map(field -> field.column().getName()).toList(),
        fields.stream().map(field -> buildValue(field, object)).toList(),
        state.zone);
  }

  private Expr bindDocument() {
    Expr document = exprBinder.bindExpression(call.getOperandList().getLast());
    return state.trackExpression(new JsonForms(state.zone).castDocument(document, jsonType), call);
  }

  /**
   * Returns the fields of the base row, of the table that names its type, or of the definitions.
   */
  private List<Field> resolveFields(List<SqlNode> definitions) {
    String typeName = call.operandCount() == 1 ? "record" : findTypeOfNull(call.operand(0));
    List<Field> fields = new ArrayList<>();
    if (typeName == null) {
      Expr base = exprBinder.bindExpression(call.operand(0));
      if (RecordTypes.isRecord(base.type())) {
        Iterator<Column> columns = RecordTypes.listFields(base.type()).iterator();
        for (Expr value : RecordForms.listFields(base)) {
          fields.add(new Field(new Column(columns.next().getName(), value.type()), null, value));
        }
      }
    } else if (!typeName.equals("record")) {
      findRowType(state, typeName).forEach(column -> fields.add(new Field(column, null, null)));
    } else if (definitions.isEmpty()) {
      throw new SetwiseException(SqlState.SYNTAX_ERROR, name + " needs a column definition list")
          .withHint("Call it in FROM, followed by AS t(name type, ...).");
    } else {
      for (int i = 0; i < definitions.size(); i += 2) {
        TypeName type = (TypeName) definitions.get(i + 1);
        String fieldName = ((SqlIdentifier) definitions.get(i)).getSimple();
        fields.add(new Field(new Column(fieldName, resolveType(type)), type, null));
      }
    }
    return fields;
  }

  /** Returns the type name in {@code NULL::name}, or null for any other expression. */
  private static @Nullable String findTypeOfNull(SqlNode node) {
    return node instanceof SqlCall cast
            && cast.getKind() == SqlKind.CAST
            && cast.operand(0) instanceof SqlLiteral literal
            && literal.getValue() == null
        ? cast.<TypeName>operand(1).getCanonicalName()
        : null;
  }

  private Expr buildValue(Field field, Expr object) {
    String key = field.column().getName();
    DataType type = field.column().type();
    Expr value = new JsonForms(state.zone).buildRecordField(object, key, type);
    value =
        type.kind().isText()
            ? Coercions.castForAssignment(value, type, state.zone)
            : Coercions.castExplicitly(value, type, state.zone);
    if (field.declaredType() != null && !field.declaredType().getModifiers().isEmpty()) {
      value = exprBinder.bindCast(value, field.declaredType(), true);
    }
    if (field.defaultValue() != null) {
      Expr member = exprBinder.resolveFunction("->", List.of(object, Literal.of(key)));
      value = Call.of(Call.CASE, type, Exprs.buildIsNull(member), field.defaultValue(), value);
    }
    return state.trackExpression(value, call);
  }
}
