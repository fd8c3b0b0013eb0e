package dev.setwise.planner.bind;

import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.planner.parse.CommandNode;
import dev.setwise.planner.parse.DialectStatement;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.spi.SetwiseException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;

/**
 * A parsed view of the context or of a session.
 *
 * @param schema empty for a temp view
 * @param columnAliases the column list of CREATE TEMP VIEW
 * @param queryColumns the names of the query's columns when the temp view was created, so that
 *     {@code *} does not expand to a column that is added later; empty if unknown
 * @param storedNames the case-folded, unqualified names that denoted no temp table or temp view
 *     when the temp view was created, and that a later one must not shadow
 */
public record View(
    String schema,
    String name,
    SqlNode query,
    SqlSource source,
    List<SqlNode> columnAliases,
    List<String> queryColumns,
    Set<String> storedNames) {

  /** Parses a view's file, in the context's {@code dialect} unless the file sets its own. */
  static View of(ViewDefinition definition, SourceDialect dialect) {
    SqlSource source = new SqlSource(definition.file(), definition.sql()).withDialect(dialect);
    List<SqlNode> statements =
        SqlTextParser.parseScript(definition.sql(), definition.file(), dialect);
    while (!statements.isEmpty() && statements.getFirst() instanceof DialectStatement setDialect) {
      source = source.withDialect(setDialect.getDialect());
      statements = statements.subList(1, statements.size());
    }
    SqlNode query = statements.isEmpty() ? null : statements.getLast();
    if (query == null
        || statements.size() > 1
        || query instanceof CommandNode
        || query instanceof ExplainStatement) {
      throw new SetwiseException(
              SqlState.INVALID_OBJECT_DEFINITION,
              "the file of view "
                  + definition.getQualifiedName()
                  + " must contain exactly one query")
          .withPosition(
              source.getPosition(
                  query == null ? new SqlParserPos(1, 1) : query.getParserPosition()));
    }
    return new View(
        definition.schema(), definition.name(), query, source, List.of(), List.of(), Set.of());
  }

  /** Creates a temp view. {@code isTempName} tests a case-folded name that {@code query} reads. */
  public static View ofTemp(
      String name,
      SqlNode query,
      SqlSource source,
      List<? extends SqlNode> columnAliases,
      List<String> queryColumns,
      Predicate<String> isTempName) {
    Set<String> storedNames = new HashSet<>(CteReferenceCounter.countReferences(query).keySet());
    storedNames.removeIf(isTempName);
    return new View("", name, query, source, List.copyOf(columnAliases), queryColumns, storedNames);
  }

  public boolean isTemporary() {
    return schema.isEmpty();
  }

  public String getQualifiedName() {
    return isTemporary() ? name : schema + "." + name;
  }

  /**
   * Returns whether the query can reference a temp table, temp view or subplan {@code objectName}.
   */
  boolean canReference(String objectName) {
    return isTemporary() && !storedNames.contains(Identifier.foldCase(objectName));
  }

  /** Returns whether the query directly reads the temp table or temp view {@code objectName}. */
  public boolean dependsOn(String objectName) {
    return canReference(objectName)
        && CteReferenceCounter.countReferences(query).containsKey(Identifier.foldCase(objectName));
  }
}
