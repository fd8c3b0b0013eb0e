package dev.setwise.differential;

import dev.setwise.differential.ExpressionScope.ValueReference;
import dev.setwise.differential.FromClauseGenerator.CteTable;
import dev.setwise.differential.FromClauseGenerator.FromItem;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Supplier;

/**
 * Generates one query whose result is fully determined by SQL semantics. Its columns are named c0,
 * c1 and so on.
 */
final class QueryGenerator {
  /**
   * A complete generated query.
   *
   * @param strictErrors whether an error from PostgreSQL is the required result, rather than an
   *     effect of early evaluation
   */
  record GeneratedQuery(
      String sql, Map<String, String> parameters, boolean ordered, boolean strictErrors) {}

  private final ShrinkableRandom random;
  private final ExpressionGenerator expressionGenerator;
  private final FromClauseGenerator fromGenerator;
  private int remainingSubqueries;
  private int nestingDepth;

  private QueryGenerator(ShrinkableRandom random, RandomDataset dataset) {
    this.random = random;
    this.expressionGenerator = new ExpressionGenerator(random, dataset, this);
    this.fromGenerator = new FromClauseGenerator(random, dataset, this, expressionGenerator);
  }

  static GeneratedQuery generateQuery(ShrinkableRandom random, RandomDataset dataset) {
    return new QueryGenerator(random, dataset).generateStatement();
  }

  private GeneratedQuery generateStatement() {
    if (random.nextBoolean(4)) {
      return generateFallibleQuery();
    }
    if (random.nextBoolean(8)) {
      String sql =
          new SharedWorkGenerator(random, fromGenerator, expressionGenerator).generateQuery();
      return new GeneratedQuery(sql, expressionGenerator.parameters, false, false);
    }
    remainingSubqueries = 4 - random.nextInt(4);
    List<TypeFamily> families = random.generateSubtree(fromGenerator::pickColumnFamilies);
    String sql = generateQueryExpression(ExpressionScope.EMPTY, families, false);
    String order =
        random.generateOptional(
            40,
            () ->
                generateOrderBy(families.size())
                    + random.generateOptional(50, this::generateLimit));
    return new GeneratedQuery(sql + order, expressionGenerator.parameters, !order.isEmpty(), false);
  }

  /**
   * Generates a query whose select list fails if and only if one of its input rows has an invalid
   * value.
   */
  private GeneratedQuery generateFallibleQuery() {
    FromItem from = fromGenerator.generateFromClause(ExpressionScope.EMPTY, 60);
    ExpressionScope scope = ExpressionScope.EMPTY.createChildScope(from.values());
    FromItem lookupTable = fromGenerator.generateTableReference();
    String divisor = expressionGenerator.generateColumnReference(TypeFamily.INT, scope);
    String lookupCondition =
        fromGenerator.generateJoinCondition(lookupTable.values(), from.values(), true);
    String item =
        random.pickElement(
            "12 / " + divisor,
            "(SELECT "
                + lookupTable.keys().get(0)
                + " FROM "
                + lookupTable.sql()
                + " WHERE "
                + lookupCondition
                + ")",
            "CAST("
                + expressionGenerator.generateColumnReference(TypeFamily.TEXT, scope)
                + " AS int)",
            "CAST("
                + expressionGenerator.generateColumnReference(TypeFamily.HUGE, scope)
                + " AS int)");
    String guard = random.generateOptional(40, () -> " AND " + divisor + " <> 0");
    String where =
        " WHERE " + expressionGenerator.generateExpression(TypeFamily.BOOLEAN, scope, 1) + guard;
    String sql = "SELECT " + item + " AS c0 FROM " + from.sql() + where;
    // PostgreSQL evaluates constant-foldable expressions before it reads any row.
    boolean strictErrors = item.contains(".") && !sql.contains("VALUES");
    return new GeneratedQuery(sql, expressionGenerator.parameters, false, strictErrors);
  }

  /** Returns whether the subquery budget allows another subquery, and decrements the budget. */
  boolean tryReserveSubquery() {
    return nestingDepth < 4 && remainingSubqueries-- > 0;
  }

  String generateQueryExpression(ExpressionScope outerScope, List<TypeFamily> families) {
    return generateQueryExpression(outerScope, families, true);
  }

  private String generateQueryExpression(
      ExpressionScope outerScope, List<TypeFamily> families, boolean allowsLimit) {
    return generateNested(() -> {
      int outerCteCount = fromGenerator.visibleCtes.size();
      String with =
          random.generateOptional(nestingDepth == 1 ? 14 : 3, () -> generateWithClause(outerScope));
      String body = random.generateSubtree(() -> generateQueryBody(outerScope, families));
      fromGenerator.visibleCtes.subList(outerCteCount, fromGenerator.visibleCtes.size()).clear();
      return with
          + body
          + random.generateOptional(
              allowsLimit ? 15 : 0, () -> generateOrderBy(families.size()) + generateLimit());
    });
  }

  private String generateNested(Supplier<String> generator) {
    nestingDepth++;
    String sql = random.generateSubtree(generator);
    nestingDepth--;
    return sql;
  }

  private String generateOrderBy(int columnCount) {
    List<String> keys = new ArrayList<>();
    for (int i = 1; i <= columnCount; i++) {
      keys.add(i + expressionGenerator.pickSortDirection());
    }
    Collections.rotate(keys, random.nextInt(columnCount));
    return " ORDER BY " + String.join(", ", keys);
  }

  private String generateLimit() {
    return random.pickElement(
        " LIMIT 1",
        " LIMIT 1",
        " LIMIT 3",
        " LIMIT 2 OFFSET 1",
        " OFFSET 2",
        " LIMIT 5",
        " LIMIT 0");
  }

  private String generateWithClause(ExpressionScope outerScope) {
    String name = "w" + fromGenerator.nextAlias();
    if (random.nextBoolean(20)) {
      FromItem edges = fromGenerator.generateTableReference();
      FromItem anchorTable = fromGenerator.generateTableReference();
      ExpressionScope recursiveScope = ExpressionScope.EMPTY.createChildScope(edges.values());
      String sql =
          ("WITH RECURSIVE %1$s (c0, c1) AS (SELECT CAST(%2$s AS bigint), 0 FROM %3$s UNION%4$s"
                  + " SELECT CAST(%5$s AS bigint), %1$s.c1 + 1 FROM %1$s JOIN %6$s ON %7$s = %1$s.c0"
                  + " WHERE %1$s.c1 < 3) ")
              .formatted(
                  name,
                  expressionGenerator.generateColumnReference(
                      TypeFamily.INT, outerScope.createChildScope(anchorTable.values())),
                  anchorTable.sql(),
                  random.pickElement("", " ALL"),
                  expressionGenerator.generateExpression(TypeFamily.INT, recursiveScope, 1),
                  edges.sql(),
                  edges.keys().get(0));
      fromGenerator.visibleCtes.add(new CteTable(name, List.of(TypeFamily.INT, TypeFamily.INT)));
      return sql;
    }
    List<TypeFamily> families = random.generateSubtree(fromGenerator::pickColumnFamilies);
    String sql =
        "WITH "
            + name
            + " AS "
            + random.pickElement("(", "(", "(", "MATERIALIZED (")
            + generateQueryExpression(outerScope, families)
            + ") ";
    fromGenerator.visibleCtes.add(new CteTable(name, families));
    return sql;
  }

  private String generateQueryBody(ExpressionScope outerScope, List<TypeFamily> families) {
    if (random.nextBoolean(10) && tryReserveSubquery()) {
      String operator =
          random.pickElement(
              "UNION ALL",
              "UNION ALL",
              "UNION",
              "INTERSECT",
              "EXCEPT",
              "INTERSECT ALL",
              "EXCEPT ALL");
      return "("
          + generateQueryExpression(outerScope, families)
          + ") "
          + operator
          + " ("
          + generateQueryExpression(outerScope, families)
          + ")";
    }
    FromItem from = fromGenerator.generateFromClause(outerScope, nestingDepth == 1 ? 60 : 22);
    ExpressionScope scope = outerScope.createChildScope(from.values());
    String fromAndWhere = " FROM " + from.sql() + generateWhereClause(scope);
    int variant = random.nextInt(100);
    if (variant >= 74) {
      return generateGroupedQuery(scope, families, fromAndWhere);
    }
    if (variant >= 62) {
      return "SELECT "
          + generateSelectList(
              families, scope.withLocalValues(addWindowCalls(from, scope, families)))
          + fromAndWhere;
    }
    if (variant >= 59) {
      String key = random.pickElement(from.values()).sql();
      String order =
          generateOrderBy(families.size()).replace(" ORDER BY ", " ORDER BY " + key + ", ");
      String select =
          "SELECT DISTINCT ON ("
              + key
              + ") "
              + generateSelectList(families, scope)
              + fromAndWhere
              + order;
      return "SELECT * FROM (" + select + ") firsts";
    }
    return (variant >= 51 ? "SELECT DISTINCT " : "SELECT ")
        + generateSelectList(families, scope)
        + fromAndWhere;
  }

  /** Generates a WHERE clause, which in a subquery usually correlates it with the outer query. */
  private String generateWhereClause(ExpressionScope scope) {
    int correlationPercent = scope.outerValues().isEmpty() ? 0 : 75;
    List<String> conjuncts = new ArrayList<>();
    conjuncts.add(
        random.generateOptional(
            correlationPercent,
            () ->
                fromGenerator.generateJoinCondition(
                    scope.localValues(), scope.outerValues(), false)));
    conjuncts.add(
        random.generateOptional(
            correlationPercent / 6,
            () ->
                fromGenerator.generateJoinCondition(
                    scope.localValues(), scope.outerValues(), false)));
    conjuncts.add(
        random.generateOptional(
            nestingDepth == 1 ? 60 : 35,
            () -> expressionGenerator.generateExpression(TypeFamily.BOOLEAN, scope, 2)));
    conjuncts.add(
        random.generateOptional(
            8, () -> expressionGenerator.generateExpression(TypeFamily.BOOLEAN, scope, 3)));
    conjuncts.add(
        random.generateOptional(
            3,
            () ->
                expressionGenerator.expandTemplate(
                    "{INT:c} <> 0 AND 12 / {1} > 3",
                    TypeFamily.INT, scope.withoutOuterValues(), 0)));
    conjuncts.removeIf(String::isEmpty);
    return conjuncts.isEmpty() ? "" : " WHERE " + String.join(" AND ", conjuncts);
  }

  private String generateSelectList(List<TypeFamily> families, ExpressionScope scope) {
    StringJoiner items = new StringJoiner(", ");
    for (int i = 0; i < families.size(); i++) {
      items.add(
          expressionGenerator.generateExpression(families.get(i), scope, nestingDepth == 1 ? 2 : 1)
              + " AS c"
              + i);
    }
    return items.toString();
  }

  private String generateGroupedQuery(
      ExpressionScope scope, List<TypeFamily> families, String fromAndWhere) {
    boolean usesGroupingSets = random.nextBoolean(12);
    List<ValueReference> values = new ArrayList<>();
    for (int i = random.nextInt(4); i > 0 && values.size() < 2; i--) {
      ValueReference key = random.pickElement(scope.localValues());
      String computedKey =
          random.generateOptional(
              usesGroupingSets ? 0 : 20,
              () ->
                  expressionGenerator.generateExpression(
                      key.family(), scope.withoutOuterValues(), 1));
      values.add(
          computedKey.contains("(r") ? new ValueReference(computedKey, key.family(), false) : key);
    }
    List<String> keys = values.stream().map(ValueReference::sql).distinct().toList();
    String groupByList = String.join(", ", keys);
    if (usesGroupingSets && !keys.isEmpty()) {
      values.add(new ValueReference("grouping(" + groupByList + ")", TypeFamily.INT, false));
      groupByList =
          random.pickElement(
              "ROLLUP (" + groupByList + ")",
              "CUBE (" + groupByList + ")",
              "GROUPING SETS (" + groupByList + ", ())");
    }
    List<TypeFamily> aggregateFamilies = new ArrayList<>(families);
    aggregateFamilies.add(expressionGenerator.pickFamily(scope));
    for (TypeFamily family : aggregateFamilies) {
      String call = expressionGenerator.generateAggregate(family, scope, "");
      if (call != null) {
        // In a subquery, an aggregate of this query's column still belongs to this query.
        values.add(new ValueReference(call, family, call.matches("\\w+\\(r\\d+\\.\\w+\\)")));
      }
    }
    ExpressionScope groupScope = scope.withLocalValues(values);
    if (random.nextBoolean(10) && !values.isEmpty()) {
      groupScope =
          groupScope.withLocalValues(
              addWindowCalls(
                  new FromItem("", values, keys), groupScope, families, !usesGroupingSets));
    }
    return "SELECT "
        + generateSelectList(families, groupScope)
        + fromAndWhere
        + (keys.isEmpty() ? "" : " GROUP BY " + groupByList)
        + random.generateOptional(
            30,
            () ->
                " HAVING "
                    + expressionGenerator.generateExpression(
                        TypeFamily.BOOLEAN, scope.withLocalValues(values), 2));
  }

  private List<ValueReference> addWindowCalls(
      FromItem from, ExpressionScope scope, List<TypeFamily> families) {
    return addWindowCalls(from, scope, families, true);
  }

  /**
   * Returns the values of {@code from}, with some replaced by window calls. At most one call may
   * depend on row numbering.
   */
  private List<ValueReference> addWindowCalls(
      FromItem from, ExpressionScope scope, List<TypeFamily> families, boolean hasUniqueKeys) {
    List<ValueReference> values = new ArrayList<>(from.values());
    for (int i = 0; i < families.size(); i++) {
      TypeFamily family = families.get(i);
      boolean allowsRowNumbering = i == 0 && hasUniqueKeys && !from.keys().isEmpty();
      String call =
          random.generateSubtree(() -> generateWindowCall(family, from, scope, allowsRowNumbering));
      if (call != null) {
        values.removeIf(value -> value.family() == family && random.nextBoolean(80));
        values.add(new ValueReference(call, family, false));
      }
    }
    return values;
  }

  private String generateWindowCall(
      TypeFamily family, FromItem from, ExpressionScope scope, boolean allowsRowNumbering) {
    String partition =
        random.generateOptional(
            60, () -> "PARTITION BY " + random.pickElement(scope.localValues()).sql() + " ");
    ValueReference sortKey = random.pickElement(scope.localValues());
    String order = "ORDER BY " + sortKey.sql() + expressionGenerator.pickSortDirection();
    if (allowsRowNumbering && random.nextBoolean(50)) {
      String over = " OVER (" + partition + order + ", " + String.join(", ", from.keys());
      String frame =
          " ROWS BETWEEN <<UNBOUNDED PRECEDING|1 PRECEDING|CURRENT ROW>> AND <<CURRENT ROW|2 FOLLOWING|UNBOUNDED FOLLOWING>>"
              + "<<|||| EXCLUDE CURRENT ROW>>)";
      String framedOverClause = over + expressionGenerator.expandTemplate(frame, family, scope, 0);
      return switch (family == TypeFamily.INT ? random.nextInt(4) : 1 + random.nextInt(3)) {
        case 0 -> random.pickElement("row_number()", "row_number()", "ntile(3)") + over + ")";
        case 1 ->
            expressionGenerator.expandTemplate(
                    "<<lag|lead>>({T:c}<<|, 2|, 1, {T:c}>>)", family, scope, 0)
                + over
                + ")";
        case 2 ->
            expressionGenerator.expandTemplate(
                    "<<first_value({T:c})|last_value({T:c})|nth_value({T:c}, 2)>>",
                    family,
                    scope,
                    0)
                + framedOverClause;
        default -> expressionGenerator.generateAggregate(family, scope, framedOverClause);
      };
    }
    if (family == TypeFamily.INT && random.nextBoolean(30)) {
      return random.pickElement("rank()", "dense_rank()") + " OVER (" + partition + order + ")";
    }
    String rangeOffset =
        switch (sortKey.family()) {
          case INT -> "2";
          case DECIMAL, FLOAT -> "1.5";
          case DATE, TIMESTAMP, INSTANT, INTERVAL -> "'1 mon 1 day'";
          case TIME -> "'8 hours'";
          default -> "";
        };
    String range =
        random.generateOptional(
            rangeOffset.isEmpty() ? 0 : 30,
            () ->
                " RANGE BETWEEN %s AND %s"
                    .formatted(
                        random.pickElement(rangeOffset + " PRECEDING", "CURRENT ROW"),
                        random.pickElement(rangeOffset + " FOLLOWING", "CURRENT ROW")));
    return expressionGenerator.generateAggregate(
        family,
        scope,
        " OVER (" + partition + random.generateOptional(55, () -> order + range) + ")");
  }

  /** Generates a query with one aggregate and no GROUP BY, which returns at most one row. */
  String generateAggregateQuery(ExpressionScope outerScope, TypeFamily family) {
    return generateNested(() -> {
      FromItem from = fromGenerator.generateFromClause(outerScope, 15);
      ExpressionScope scope = outerScope.createChildScope(from.values());
      String call = expressionGenerator.generateAggregate(family, scope, "");
      ExpressionScope resultScope =
          scope.withLocalValues(List.of(new ValueReference(call, family, false)));
      String item =
          random.nextBoolean(20)
              ? "coalesce("
                  + call
                  + ", "
                  + expressionGenerator.generateExpression(family, resultScope, 1)
                  + ")"
              : call;
      return "SELECT "
          + item
          + " FROM "
          + from.sql()
          + generateWhereClause(scope)
          + random.generateOptional(
              10, () -> " HAVING count(*) " + random.pickElement("> 0", "> 1", "= 0"));
    });
  }

  /** Generates a query that selects at most one row by its unique key. */
  String generateKeyLookup(ExpressionScope outerScope, TypeFamily family) {
    return generateNested(() -> {
      FromItem table = fromGenerator.generateTableReference();
      ExpressionScope scope = outerScope.createChildScope(table.values());
      return "SELECT "
          + expressionGenerator.generateExpression(family, scope, 1)
          + " FROM "
          + table.sql()
          + " WHERE "
          + table.keys().get(0)
          + " = "
          + expressionGenerator.generateExpression(
              TypeFamily.INT, scope.withLocalValues(List.of()), 1);
    });
  }
}
