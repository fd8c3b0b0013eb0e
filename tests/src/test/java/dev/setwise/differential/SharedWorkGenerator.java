package dev.setwise.differential;

import dev.setwise.differential.ExpressionScope.ValueReference;
import dev.setwise.differential.FromClauseGenerator.FromItem;
import java.util.List;
import java.util.StringJoiner;

/**
 * Generates queries that read the same rows several times, which independent random choices rarely
 * do: fusible aggregates, CTEs with several consumers, and recursion that carries a value.
 */
record SharedWorkGenerator(
    ShrinkableRandom random,
    FromClauseGenerator fromGenerator,
    ExpressionGenerator expressionGenerator) {

  String generateQuery() {
    FromItem from = fromGenerator.generateFromClause(ExpressionScope.EMPTY, 40);
    ExpressionScope scope = ExpressionScope.EMPTY.createChildScope(from.values());
    return switch (random.nextInt(7)) {
      case 0 -> generateScalarAggregates(from, scope);
      case 1 -> generateConditionalAggregates(from, scope);
      case 2 -> generateRecursion();
      case 3 -> generateUnionJoin(from, scope);
      case 4 -> generateSelfJoin();
      default -> generateCteConsumers(from, scope);
    };
  }

  private String generatePredicate(ExpressionScope scope) {
    return expressionGenerator.generateExpression(TypeFamily.BOOLEAN, scope, 1);
  }

  private String generateAggregate(ExpressionScope scope) {
    String call =
        expressionGenerator.generateAggregate(expressionGenerator.pickFamily(scope), scope, "");
    return call == null ? "count(*)" : call;
  }

  private String generateScalarAggregates(FromItem from, ExpressionScope scope) {
    boolean isInFromClause = random.nextBoolean(40);
    StringJoiner items = new StringJoiner(", ", isInFromClause ? "SELECT * FROM " : "SELECT ", "");
    for (int i = 0; i < 3; i++) {
      String subquery =
          "(SELECT %s AS c%d FROM %s%s) AS c%2$d"
              .formatted(
                  generateAggregate(scope),
                  i,
                  from.sql(),
                  random.generateOptional(85, () -> " WHERE " + generatePredicate(scope)));
      items.add(subquery);
    }
    return items.toString();
  }

  private String generateConditionalAggregates(FromItem from, ExpressionScope scope) {
    ExpressionScope conditionScope =
        scope.withLocalValues(List.of(random.pickElement(from.values())));
    StringJoiner items = new StringJoiner(", ");
    for (int i = 0; i < 4; i++) {
      items.add(
          "%s(CASE WHEN %s THEN %s%s END) AS c%d"
              .formatted(
                  random.pickElement("sum", "sum", "count", "max"),
                  generatePredicate(conditionScope),
                  expressionGenerator.generateColumnReference(TypeFamily.INT, scope),
                  random.pickElement("", "", " ELSE 0"),
                  i));
    }
    return "SELECT %s FROM %s CROSS JOIN %s"
        .formatted(items, from.sql(), fromGenerator.generateTableReference().sql());
  }

  private String generateKey(FromItem from) {
    return expressionGenerator.generateColumnReference(
        TypeFamily.INT, ExpressionScope.EMPTY.createChildScope(from.values()));
  }

  private String generateUnionJoin(FromItem from, ExpressionScope scope) {
    FromItem branch = fromGenerator.generateTableReference();
    FromItem dimension = fromGenerator.generateTableReference();
    return ("SELECT u.c0, u.c1, %s AS c2 FROM (SELECT %s AS c0, 1 AS c1 FROM %s WHERE %s"
            + " UNION ALL SELECT %s, 2 FROM %s) u JOIN %s ON u.c0 = %s WHERE %s")
        .formatted(
            random.pickElement(dimension.values()).sql(),
            generateKey(from),
            from.sql(),
            generatePredicate(scope),
            generateKey(branch),
            branch.sql(),
            dimension.sql(),
            generateKey(dimension),
            generatePredicate(ExpressionScope.EMPTY.createChildScope(dimension.values())));
  }

  /** Generates a join with a neighboring row, which may keep only the matched or unmatched rows. */
  private String generateSelfJoin() {
    FromItem table = fromGenerator.generateTableReference();
    return ("WITH w AS %s (SELECT %s AS c0, %s AS c1, %s AS c2 FROM %s) SELECT a.c0, a.c2, b.c1"
            + " FROM w a %s w b ON a.c0 = b.c0 AND a.c1 = b.c1 %s WHERE %s")
        .formatted(
            random.pickElement("", "MATERIALIZED"),
            generateKey(table),
            table.keys().getFirst(),
            generateKey(table),
            table.sql(),
            random.pickElement("JOIN", "LEFT JOIN", "LEFT JOIN", "FULL JOIN"),
            random.pickElement("", "+ 1", "- 2"),
            random.pickElement(
                "true",
                "b.c0 IS NULL",
                "b.c2 IS NULL",
                "coalesce(b.c2, 0) > 0",
                "coalesce(b.c2, 1) > 0"));
  }

  private String generateRecursion() {
    FromItem table = fromGenerator.generateTableReference();
    ExpressionScope scope = ExpressionScope.EMPTY.createChildScope(table.values());
    return ("WITH RECURSIVE w (c0, c1, c2) AS (SELECT %1$s, %2$s, 0 FROM %3$s WHERE %4$s UNION%5$s"
            + " SELECT %1$s, %2$s, w.c2 + 1 FROM %3$s JOIN w ON %6$s = w.c0 WHERE w.c2 < 3)"
            + " SELECT * FROM w")
        .formatted(
            expressionGenerator.generateColumnReference(TypeFamily.INT, scope),
            random.pickElement(table.values()).sql(),
            table.sql(),
            generatePredicate(scope),
            random.pickElement("", " ALL"),
            table.keys().getFirst());
  }

  private String generateCteConsumers(FromItem from, ExpressionScope scope) {
    ValueReference value = random.pickElement(from.values());
    String keys =
        expressionGenerator.generateColumnReference(TypeFamily.INT, scope)
            + " AS c0, "
            + value.sql();
    String body =
        random
            .pickElement(
                "SELECT %s AS c1, count(*) AS c2 FROM %s GROUP BY 1, 2",
                "SELECT %s AS c1, count(*) OVER () AS c2 FROM %s",
                "SELECT %s AS c1, 1 AS c2 FROM %s")
            .formatted(keys, from.sql());
    ExpressionScope consumerScope =
        scope.withLocalValues(
            List.of(
                new ValueReference("w.c0", TypeFamily.INT, true),
                new ValueReference("w.c1", value.family(), true),
                new ValueReference("w.c2", TypeFamily.INT, true)));
    boolean isAggregated = random.nextBoolean(50);
    StringJoiner consumers = new StringJoiner(" UNION ALL ");
    for (int i = 0; i < 2; i++) {
      String where =
          random.generateOptional(80, () -> " WHERE " + generatePredicate(consumerScope));
      consumers.add(
          isAggregated
              ? "SELECT max(w.c0) AS c0, sum(w.c2) AS c1, count(*) AS c2 FROM w"
                  + where
                  + random.pickElement("", " GROUP BY w.c0", " GROUP BY w.c0, w.c1")
              : "SELECT w.c0, w.c2 AS c1 FROM w" + where);
    }
    String query =
        random.pickElement(
            consumers.toString(),
            consumers.toString(),
            "SELECT c0 FROM generate_series(0, 3) n (c0) WHERE c0 IN (SELECT c0 FROM ("
                + consumers
                + ") u)");
    return "WITH w AS MATERIALIZED (" + body + ") " + query;
  }
}
