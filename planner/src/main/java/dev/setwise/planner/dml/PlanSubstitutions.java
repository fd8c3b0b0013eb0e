package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.spi.SiteProfile;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** The buffered rows that replace subtrees and CTEs in the queries that one statement plans. */
final class PlanSubstitutions {
  private final Map<Rel, Rel> subtrees = new HashMap<>();

  /** The rows of each CTE, as a leaf that has columns of its definition. */
  private final Map<CteDefinition, Rel> cteRows = new HashMap<>();

  void replaceSubtree(Rel subtree, Rel replacement) {
    subtrees.put(subtree, replacement);
  }

  void replaceCte(CteDefinition definition, Rel rows) {
    cteRows.put(definition, rows);
  }

  /** Replaces a CTE by a table at staging that has no storage, for EXPLAIN. */
  void declareRows(CteDefinition definition) {
    List<Column> columns = definition.getRel().getColumns();
    String name = definition.getName();
    TableProfile table =
        TableProfile.ofWorkTable(
            SiteProfile.STAGING, name, "\"" + name + "\"", Column.getTypes(columns));
    cteRows.put(definition, Scan.of(table.withContents(table.columns(), 1000), name, columns));
  }

  boolean isReplaced(Rel rel) {
    return subtrees.containsKey(rel)
        || (rel instanceof CteScan scan && cteRows.containsKey(scan.getDefinition()));
  }

  Rel applyTo(Rel rel) {
    return subtrees.isEmpty() && cteRows.isEmpty() ? rel : substitute(rel, new HashMap<>());
  }

  private Rel substitute(Rel rel, Map<CteDefinition, CteDefinition> definitions) {
    Rel replacement = subtrees.get(rel);
    if (replacement != null) {
      return replacement;
    } else if (!(rel instanceof CteScan scan)) {
      UnaryOperator<Rel> mapper = input -> substitute(input, definitions);
      return rel.mapChildren(mapper)
          .mapExpressions(expr -> PlanTraversal.mapSubqueries(expr, mapper));
    } else if (cteRows.containsKey(scan.getDefinition())) {
      Rel rows = cteRows.get(scan.getDefinition());
      Map<Column, Column> renamed = new HashMap<>();
      scan.getSourceColumns().forEach((column, source) -> renamed.put(source, column));
      rows.getColumns().forEach(column -> renamed.computeIfAbsent(column, Column::createCopy));
      return PlanCopier.renameColumns(rows, renamed);
    } else {
      CteDefinition definition = definitions.get(scan.getDefinition());
      if (definition == null) {
        definition =
            new CteDefinition(
                scan.getDefinition().getName(),
                substitute(scan.getDefinition().getRel(), definitions));
        definitions.put(scan.getDefinition(), definition);
      }
      Map<Column, Column> sources = new LinkedHashMap<>(scan.getSourceColumns());
      sources.values().retainAll(definition.getRel().getColumnSet());
      return new CteScan(definition, sources);
    }
  }
}
