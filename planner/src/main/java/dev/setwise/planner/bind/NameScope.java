package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/** The names that are visible at one position in a query. */
final class NameScope {
  private final @Nullable NameScope parent;
  private final List<RangeVariable> ranges;
  private final QueryBlock block;
  private final Map<String, CommonTableExpression> ctes;
  private final Map<String, Expr> arguments;

  private NameScope(
      @Nullable NameScope parent,
      List<RangeVariable> ranges,
      QueryBlock block,
      Map<String, CommonTableExpression> ctes,
      Map<String, Expr> arguments) {
    this.parent = parent;
    this.ranges = ranges;
    this.block = block;
    this.ctes = ctes;
    this.arguments = arguments;
  }

  /**
   * Creates the scope of a statement, or of a subplan's body with the {@code arguments} of its
   * call.
   */
  static NameScope createRoot(Map<String, Expr> arguments) {
    return new NameScope(null, List.of(), new QueryBlock("this clause"), Map.of(), arguments);
  }

  /** Creates the scope of a query block nested in this one. */
  NameScope createChild(QueryBlock childBlock, List<RangeVariable> visibleRanges) {
    return new NameScope(this, visibleRanges, childBlock, Map.of(), arguments);
  }

  /** Creates the scope of a {@code clause} that has no input rows, such as VALUES or LIMIT. */
  NameScope createChild(String clause) {
    return createChild(new QueryBlock(clause), List.of());
  }

  NameScope withCtes(Map<String, CommonTableExpression> addedCtes) {
    return new NameScope(this, List.of(), block, addedCtes, arguments);
  }

  QueryBlock getBlock() {
    return block;
  }

  /** Returns the CONNECT BY of the innermost query block that has one, or null. */
  @Nullable HierarchyBuilder findHierarchy() {
    return block.hierarchy != null || parent == null ? block.hierarchy : parent.findHierarchy();
  }

  List<RangeVariable> getRanges() {
    return ranges;
  }

  @Nullable Expr findArgument(String name) {
    return arguments.get(name);
  }

  @Nullable CommonTableExpression findCte(Identifier name) {
    for (NameScope scope = this; scope != null; scope = scope.parent) {
      List<String> matches = name.findMatches(scope.ctes.keySet());
      if (matches.size() > 1) {
        throw new SetwiseException(SqlState.AMBIGUOUS_ALIAS, "table " + name + " is ambiguous");
      }
      if (matches.size() == 1) {
        return scope.ctes.get(matches.get(0));
      }
    }
    return null;
  }

  /**
   * Returns the query block to which an aggregate over {@code columns} belongs: the innermost block
   * that owns one of them.
   */
  QueryBlock findOwningBlock(Set<Column> columns) {
    for (NameScope scope = this; scope != null; scope = scope.parent) {
      for (Column column : columns) {
        if (scope.block.ownsColumn(column)) {
          return scope.block;
        }
      }
    }
    return block;
  }

  /** Returns the column to which the unqualified {@code name} resolves, or null. */
  @Nullable BoundField findField(Identifier name) {
    for (NameScope scope = this; scope != null; scope = scope.parent) {
      BoundField field = RangeVariable.findField(scope.ranges, name);
      if (field != null) {
        return field;
      }
    }
    return null;
  }

  /**
   * Returns the column to which {@code identifier} resolves, or throws an error with suggestions.
   */
  BoundField resolveColumn(SqlIdentifier identifier, TableResolver tableResolver) {
    Identifier name = Identifier.fromLastPart(identifier);
    if (identifier.isSimple()) {
      BoundField field = findField(name);
      if (field == null) {
        throw createColumnNotFoundError(name, listAllRanges(), tableResolver);
      }
      return field;
    }
    RangeVariable range = resolveRange(identifier);
    List<BoundField> matches =
        name.findMatches(range.findFieldsIgnoringCase(name), BoundField::name);
    if (matches.size() > 1) {
      throw new SetwiseException(
          SqlState.AMBIGUOUS_COLUMN, "column " + name + " is ambiguous in " + range.alias);
    }
    if (matches.isEmpty()) {
      throw createColumnNotFoundError(name, List.of(range), tableResolver);
    }
    return matches.get(0);
  }

  /** Returns the range variable named by the qualifier of {@code identifier}. */
  RangeVariable resolveRange(SqlIdentifier identifier) {
    int partCount = identifier.names.size();
    if (partCount > 3) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR, "too many parts in " + TableResolver.formatIdentifier(identifier));
    }
    Identifier alias = Identifier.of(identifier, partCount - 2);
    for (NameScope scope = this; scope != null; scope = scope.parent) {
      List<RangeVariable> matches = alias.findMatches(scope.ranges, range -> range.alias);
      if (partCount == 3) {
        matches.removeIf(range -> range.table == null);
        matches =
            Identifier.of(identifier, 0)
                .findMatches(matches, range -> Objects.requireNonNull(range.table).logicalSchema());
      }
      if (matches.size() > 1) {
        throw new SetwiseException(SqlState.AMBIGUOUS_ALIAS, "table " + alias + " is ambiguous")
            .withHint("Give each table an alias.");
      }
      if (matches.size() == 1) {
        return matches.get(0);
      }
    }
    throw new SetwiseException(SqlState.UNDEFINED_TABLE, "no table " + alias + " is in scope")
        .withHint(suggestTableAlias(alias));
  }

  /** Returns the innermost range variable named {@code alias}, or null. */
  @Nullable RangeVariable findRange(Identifier alias) {
    for (NameScope scope = this; scope != null; scope = scope.parent) {
      List<RangeVariable> matches = alias.findMatches(scope.ranges, range -> range.alias);
      if (matches.size() > 1) {
        throw new SetwiseException(SqlState.AMBIGUOUS_ALIAS, "table " + alias + " is ambiguous")
            .withHint("Give each table an alias.");
      } else if (matches.size() == 1) {
        return matches.getFirst();
      }
    }
    return null;
  }

  private @Nullable String suggestTableAlias(Identifier alias) {
    List<String> aliases = new ArrayList<>();
    for (RangeVariable range : listAllRanges()) {
      if (range.table != null && range.table.name().equalsIgnoreCase(alias.text())) {
        return "Did you mean its alias \"" + range.alias + "\"?";
      }
      aliases.add(range.alias);
    }
    aliases.removeIf(String::isEmpty);
    return NameSuggester.suggestName(alias.text(), aliases);
  }

  private List<RangeVariable> listAllRanges() {
    List<RangeVariable> visibleRanges = new ArrayList<>();
    for (NameScope scope = this; scope != null; scope = scope.parent) {
      visibleRanges.addAll(scope.ranges);
    }
    return visibleRanges;
  }

  static SetwiseException createColumnNotFoundError(
      Identifier name, List<RangeVariable> searchedRanges, TableResolver tableResolver) {
    List<String> candidates = new ArrayList<>();
    for (RangeVariable range : searchedRanges) {
      range.fields.forEach(field -> candidates.add(field.name()));
    }
    String suggestion = NameSuggester.suggestName(name.text(), candidates);
    if (searchedRanges.size() != 1 || searchedRanges.get(0).alias.isEmpty()) {
      return new SetwiseException(SqlState.UNDEFINED_COLUMN, "column " + name + " does not exist")
          .withHint(suggestion);
    }
    TableReference table = searchedRanges.get(0).table;
    String tableLabel = table == null ? searchedRanges.get(0).alias : table.getQualifiedName();
    String bindingDescription =
        table == null ? null : tableResolver.describeSchemaBindings(table.logicalSchema());
    return new SetwiseException(SqlState.UNDEFINED_COLUMN, tableLabel + " has no column " + name)
        .withHint(TableResolver.joinSentences(suggestion, bindingDescription));
  }
}
