package dev.setwise.differential;

import dev.setwise.differential.ExpressionScope.ValueReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** Generates FROM clauses. */
final class FromClauseGenerator {
  /**
   * A FROM clause or one of its items.
   *
   * @param keys the values that together identify each distinct row
   */
  record FromItem(String sql, List<ValueReference> values, List<String> keys) {}

  /** A common table expression, whose columns are named c0, c1 and so on. */
  record CteTable(String name, List<TypeFamily> families) {}

  /** The templates of set-returning calls, with the families of their columns. */
  private static final List<Map.Entry<String, List<TypeFamily>>> EXPANSIONS =
      List.of(
          Map.entry("unnest({INTS})", List.of(TypeFamily.INT)),
          Map.entry("unnest({TEXTS}, {INTS})", List.of(TypeFamily.TEXT, TypeFamily.INT)),
          Map.entry("jsonb_array_elements('[]' || {JSON})", List.of(TypeFamily.JSON)),
          Map.entry("jsonb_array_elements_text('[]' || {JSON})", List.of(TypeFamily.TEXT)),
          Map.entry(
              "jsonb_each(jsonb_build_object('a', {INT}, 'b', {JSON}))",
              List.of(TypeFamily.TEXT, TypeFamily.JSON)));

  /** The common table expressions in scope at the current position. */
  final List<CteTable> visibleCtes = new ArrayList<>();

  private final ShrinkableRandom random;
  private final RandomDataset dataset;
  private final QueryGenerator queryGenerator;
  private final ExpressionGenerator expressionGenerator;
  private int aliasCount;

  FromClauseGenerator(
      ShrinkableRandom random,
      RandomDataset dataset,
      QueryGenerator queryGenerator,
      ExpressionGenerator expressionGenerator) {
    this.random = random;
    this.dataset = dataset;
    this.queryGenerator = queryGenerator;
    this.expressionGenerator = expressionGenerator;
  }

  String nextAlias() {
    return "r" + aliasCount++;
  }

  FromItem generateTableReference() {
    RandomDataset.GeneratedTable table = random.pickElement(dataset.tables);
    String alias = nextAlias();
    List<ValueReference> values = new ArrayList<>();
    table
        .columns()
        .forEach((name, storage) ->
            values.add(new ValueReference(alias + "." + name, storage.family(), true)));
    return new FromItem(table.getQualifiedName() + " " + alias, values, List.of(alias + ".id"));
  }

  FromItem generateFromClause(ExpressionScope outerScope, int joinPercent) {
    return random.generateSubtree(() -> {
      FromItem joinTree = generateFromItem(outerScope);
      for (int i = 0; i < 3; i++) {
        FromItem left = joinTree;
        int percent = joinPercent / (1 + i * i);
        joinTree =
            random.generateSubtree(
                () -> random.nextBoolean(percent) ? generateJoin(left, outerScope) : left);
      }
      return joinTree;
    });
  }

  private FromItem generateFromItem(ExpressionScope outerScope) {
    return random.generateSubtree(() -> {
      int variant = random.nextInt(100);
      if (variant >= 45 && variant < 80 && !visibleCtes.isEmpty()) {
        CteTable table = random.pickElement(visibleCtes);
        return createDerivedTable(table.name(), table.families());
      }
      if (variant >= 96) {
        return generateValuesTable();
      }
      return variant >= 76 && queryGenerator.tryReserveSubquery()
          ? generateSubquery("", outerScope)
          : generateTableReference();
    });
  }

  /** Picks the column families of a derived table: an integer join key and up to three others. */
  List<TypeFamily> pickColumnFamilies() {
    List<TypeFamily> families = new ArrayList<>(List.of(TypeFamily.INT));
    for (int i = random.nextInt(4); i > 0; i--) {
      families.add(
          random
              .pickElement(List.copyOf(random.pickElement(dataset.tables).columns().values()))
              .family());
    }
    return families;
  }

  private FromItem generateSubquery(String prefix, ExpressionScope outerScope) {
    List<TypeFamily> families = random.generateSubtree(this::pickColumnFamilies);
    return createDerivedTable(
        prefix + "(" + queryGenerator.generateQueryExpression(outerScope, families) + ")",
        families);
  }

  /** Generates a set-returning call that expands an array or a JSON value into numbered rows. */
  private FromItem generateExpansion(ExpressionScope scope) {
    Map.Entry<String, List<TypeFamily>> function = random.pickElement(EXPANSIONS);
    List<TypeFamily> families = new ArrayList<>(function.getValue());
    families.add(TypeFamily.INT);
    String call = expressionGenerator.expandTemplate(function.getKey(), TypeFamily.INT, scope, 2);
    FromItem item = createDerivedTable("LATERAL " + call + " WITH ORDINALITY", families);
    String columnNames = families.size() == 2 ? " (c0, c1)" : " (c0, c1, c2)";
    return new FromItem(item.sql() + columnNames, item.values(), item.keys());
  }

  private FromItem generateValuesTable() {
    if (random.nextBoolean(30)) {
      String alias = nextAlias();
      ValueReference value = new ValueReference(alias + ".n", TypeFamily.INT, true);
      return new FromItem(
          "generate_series(0, 3) " + alias + " (n)", List.of(value), List.of(value.sql()));
    }
    List<TypeFamily> families = List.of(TypeFamily.INT, TypeFamily.TEXT);
    StringJoiner rows = new StringJoiner(", ", "(SELECT * FROM (VALUES ", ") v (c0, c1))");
    for (int i = random.nextInt(3); i >= 0; i--) {
      rows.add(
          "("
              + expressionGenerator.generateConstant(TypeFamily.INT)
              + ", "
              + expressionGenerator.generateConstant(TypeFamily.TEXT)
              + ")");
    }
    return createDerivedTable(rows.toString(), families);
  }

  private FromItem createDerivedTable(String sql, List<TypeFamily> families) {
    String alias = nextAlias();
    List<ValueReference> values = new ArrayList<>();
    for (TypeFamily family : families) {
      values.add(new ValueReference(alias + ".c" + values.size(), family, true));
    }
    return new FromItem(
        sql + " " + alias, values, values.stream().map(ValueReference::sql).toList());
  }

  private FromItem generateJoin(FromItem left, ExpressionScope outerScope) {
    String joinType =
        random.pickElement(
            "JOIN",
            "JOIN",
            "JOIN",
            "LEFT JOIN",
            "LEFT JOIN",
            "LEFT JOIN",
            "RIGHT JOIN",
            "FULL JOIN");
    boolean lateral =
        random.nextBoolean(18)
            && !joinType.matches("[RF].*")
            && queryGenerator.tryReserveSubquery();
    FromItem right =
        random.generateSubtree(() -> {
          if (lateral && random.nextBoolean(30)) {
            return generateExpansion(ExpressionScope.EMPTY.createChildScope(left.values()));
          } else if (lateral) {
            return generateSubquery("LATERAL ", outerScope.createChildScope(left.values()));
          }
          FromItem item = generateFromItem(outerScope);
          return random.nextBoolean(8) ? addParentheses(generateJoin(item, outerScope)) : item;
        });
    List<ValueReference> values =
        Stream.concat(left.values().stream(), right.values().stream()).toList();
    // PostgreSQL supports FULL JOIN only on equality conditions.
    boolean isFullJoin = joinType.equals("FULL JOIN");
    ExpressionScope joinScope = outerScope.createChildScope(values);
    String condition =
        random.generateSubtree(() -> {
          if (!isFullJoin && random.nextInt(100) >= (lateral ? 30 : 96)) {
            return "true";
          }
          return !isFullJoin && random.nextBoolean(8)
              ? expressionGenerator.generateExpression(TypeFamily.BOOLEAN, joinScope, 2)
              : generateJoinCondition(left.values(), right.values(), isFullJoin);
        });
    condition +=
        random.generateOptional(
            15, () -> " AND " + generateJoinCondition(left.values(), right.values(), false));
    condition +=
        random.generateOptional(
            25,
            () ->
                " AND " + expressionGenerator.generateExpression(TypeFamily.BOOLEAN, joinScope, 2));
    return new FromItem(
        left.sql() + " " + joinType + " " + right.sql() + " ON " + condition,
        values,
        Stream.concat(left.keys().stream(), right.keys().stream()).toList());
  }

  private static FromItem addParentheses(FromItem source) {
    return new FromItem("(" + source.sql() + ")", source.values(), source.keys());
  }

  /**
   * Generates a comparison between a value of {@code left} and a value of {@code right}, usually an
   * equality.
   */
  String generateJoinCondition(
      List<ValueReference> left, List<ValueReference> right, boolean requiresEquality) {
    return random.generateSubtree(() -> {
      List<ValueReference> joinableValues =
          left.stream().filter(value -> !findComparableValues(value, right).isEmpty()).toList();
      if (joinableValues.isEmpty()) {
        return "true";
      }
      ValueReference leftValue = random.pickElement(joinableValues);
      List<ValueReference> sameFamilyValues =
          ExpressionScope.filterByFamily(right, leftValue.family());
      ValueReference rightValue =
          random.pickElement(
              sameFamilyValues.isEmpty() || random.nextBoolean(15)
                  ? findComparableValues(leftValue, right)
                  : sameFamilyValues);
      String operator =
          !requiresEquality && random.nextBoolean(20)
              ? random.pickElement("<", ">=", "<>", "IS NOT DISTINCT FROM")
              : "=";
      String computedOperand =
          random.generateOptional(
              12,
              () ->
                  expressionGenerator.generateExpression(
                      rightValue.family(),
                      new ExpressionScope(right, List.of()),
                      requiresEquality ? 0 : 1));
      return leftValue.sql()
          + " "
          + operator
          + " "
          + (computedOperand.isEmpty() || requiresEquality ? rightValue.sql() : computedOperand);
    });
  }

  private static List<ValueReference> findComparableValues(
      ValueReference value, List<ValueReference> candidates) {
    List<Set<TypeFamily>> comparableGroups =
        List.of(
            Set.of(value.family()),
            Set.of(TypeFamily.INT, TypeFamily.DECIMAL, TypeFamily.FLOAT, TypeFamily.HUGE),
            Set.of(TypeFamily.DATE, TypeFamily.TIMESTAMP, TypeFamily.INSTANT),
            Set.of(TypeFamily.TEXT, TypeFamily.CHAR));
    return candidates.stream()
        .filter(candidate ->
            comparableGroups.stream()
                .anyMatch(
                    group -> group.contains(value.family()) && group.contains(candidate.family())))
        .toList();
  }
}
