package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.oracle.OracleTranslator;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlSelect;
import org.jspecify.annotations.Nullable;

/** The entry point of the binder, which translates a parsed query to the relational algebra. */
public final class Binder {
  /** The types that a statement expects for a query's columns. */
  @FunctionalInterface
  public interface TargetColumns {
    TargetColumns ANY = (index, label) -> null;

    /**
     * Returns the expected type of the column with the 0-based {@code index} and {@code label}, or
     * null for any type.
     */
    @Nullable DataType getType(int index, String label);

    /** Returns the stored column to which the query column is written, or null if there is none. */
    default @Nullable ColumnProfile findColumn(int index, String label) {
      return null;
    }

    /** Returns whether the statement converts text itself, so that it can reject an invalid row. */
    default boolean parsesText() {
      return false;
    }

    /** Combines like {@link #of}, for a statement that {@linkplain #parsesText parses text}. */
    static TargetColumns ofLoad(
        TargetColumns types, BiFunction<Integer, String, @Nullable ColumnProfile> columns) {
      return combine(types, columns, true);
    }

    /**
     * Combines {@code types} with the stored {@code columns}, so that a JSON column receives JSON
     * text.
     */
    static TargetColumns of(
        TargetColumns types, BiFunction<Integer, String, @Nullable ColumnProfile> columns) {
      return combine(types, columns, false);
    }

    private static TargetColumns combine(
        TargetColumns types,
        BiFunction<Integer, String, @Nullable ColumnProfile> columns,
        boolean parsesText) {
      return new TargetColumns() {
        @Override
        public boolean parsesText() {
          return parsesText;
        }

        @Override
        public @Nullable DataType getType(int index, String label) {
          return types.getType(index, label);
        }

        @Override
        public @Nullable ColumnProfile findColumn(int index, String label) {
          return columns.apply(index, label);
        }
      };
    }
  }

  private Binder() {}

  /** Binds a query. The type of an undeclared parameter is inferred from its uses. */
  public static BoundQuery bindQuery(
      SqlNode query,
      TableResolver tableResolver,
      Map<String, DataType> declaredTypes,
      SqlSource source) {
    return bindQuery(query, tableResolver, declaredTypes, source, TargetColumns.ANY);
  }

  /** Binds a query whose untyped literals and parameters take the targets' types. */
  public static BoundQuery bindQuery(
      SqlNode query,
      TableResolver tableResolver,
      Map<String, DataType> declaredTypes,
      SqlSource source,
      TargetColumns targets) {
    try {
      BindState state = new BindState(tableResolver, declaredTypes, source);
      Query bound = bindRoot(state, query, targets);
      if (state.hasInferredParameters()) {
        // Binds a second time, because a parameter may be referenced before the use that determines
        // its type.
        state = new BindState(tableResolver, state.getParameterTypes(), source);
        bound = bindRoot(state, query, targets);
      }
      return new BoundQuery(
          bound, state.getParameterTypes(), state.getTableReferences(), state.getSourceSpans());
    } catch (StackOverflowError e) {
      throw new SetwiseException(
              SqlState.STATEMENT_TOO_COMPLEX,
              "the query is nested too deeply: it exceeds the thread stack size (-Xss)")
          .withPosition(source.getPosition(query.getParserPosition()));
    }
  }

  private static Query bindRoot(BindState state, SqlNode query, TargetColumns targets) {
    if ((query instanceof SqlOrderBy orderBy ? orderBy.query : query) instanceof SqlSelect select) {
      for (SqlNode item : select.getSelectList()) {
        state.resultItems.add(item.getKind() == SqlKind.AS ? ((SqlCall) item).operand(0) : item);
      }
    }
    return bindRoot(
        state,
        new QueryBinder(state).bindQuery(query, NameScope.createRoot(Map.of()), targets),
        query,
        targets);
  }

  static Query bindRoot(
      BindState state, BoundRelation relation, SqlNode query, TargetColumns targets) {
    Map<Column, Expr> castValues = new LinkedHashMap<>();
    List<Column> outputs = new ArrayList<>();
    List<String> names = new ArrayList<>();
    boolean writesJson =
        IntStream.range(0, relation.fields().size())
            .anyMatch(i ->
                JsonColumnRewriter.isJson(targets.findColumn(i, relation.fields().get(i).name())));
    OracleTranslator translator =
        ExtensionBinder.isOracle(state) ? ExtensionBinder.createTranslator(state) : null;
    Rel input = writesJson ? state.jsonRewriter.addJsonColumns(relation.rel()) : relation.rel();
    for (BoundField field : relation.fields()) {
      Expr untyped = field.untyped();
      DataType targetType = targets.getType(outputs.size(), field.name());
      // A text target receives the file's raw text, such as 1.50, instead of the parsed value.
      Column rawTextColumn =
          (targetType != null ? targetType.kind().isText() : isSearchSequence(field))
              ? field.rawText()
              : null;
      Column jsonColumn =
          writesJson && JsonColumnRewriter.isJson(targets.findColumn(outputs.size(), field.name()))
              ? state.jsonRewriter.findJsonColumn(field.column(), input)
              : null;
      Column output =
          jsonColumn != null ? jsonColumn : rawTextColumn != null ? rawTextColumn : field.column();
      if (untyped != null && targetType != null) {
        Expr value = state.castToTarget(untyped, targetType, query);
        output = new Column(field.name(), value.type());
        castValues.put(output, value);
      } else if (translator != null
          && jsonColumn == null
          && (targetType == null
              ? !isStoredColumn(output, input)
              : !(targets.parsesText() && output.type().kind().isText()))) {
        Expr value = translator.convertOutput(output, targetType, query);
        if (!value.equals(output)) {
          output = new Column(field.name(), value.type());
          castValues.put(output, value);
        }
      }
      outputs.add(output);
      names.add(field.name());
    }
    Rel rel = Project.appendColumns(input, castValues);
    if (!relation.order().isEmpty() && !(rel instanceof Sort)) {
      rel = new Sort(rel, relation.order(), null, null);
    }
    return new Query(rel, List.copyOf(outputs), List.copyOf(names));
  }

  private static boolean isStoredColumn(Column column, Rel rel) {
    return rel.anyMatch(
        operator -> operator instanceof Scan && operator.getColumnSet().contains(column));
  }

  private static boolean isSearchSequence(BoundField field) {
    return field.rawText() != null
        && field.rawText().getName().equals(SearchCycleBinder.SEQUENCE_TEXT);
  }
}
