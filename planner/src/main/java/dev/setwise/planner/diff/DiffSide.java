package dev.setwise.planner.diff;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.SiteDependencies;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.mapping.MappingStep;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One side of a diff, bound as a query. */
record DiffSide(String label, DmlBinder.BindResult<Query> bound, boolean isTable) {
  private static final Pattern QUERY_START =
      Pattern.compile("(?is)\\s*(?:\\(|--|/\\*|(?:select|with|values|table)[\\s(*\"]).*");

  /** Binds {@code text}, which is a table name or a query. */
  static DiffSide bindText(
      String label, String text, Context context, StatementArguments arguments) {
    boolean isTable = !QUERY_START.matcher(text).matches();
    ParsedMapping script =
        ParsedMapping.parseScript(isTable ? "TABLE " + text : text, label, context.getDialect());
    MappingStep step = script.steps().size() == 1 ? script.steps().getFirst() : null;
    if (step == null || step.getCommand() != null || step.node() instanceof ExplainStatement) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR, "the " + label + " side of a diff must be a table or one query");
    }
    DmlBinder.BindResult<Query> bound =
        DmlBinder.bindStatement(
            new TableResolver(context),
            arguments.getDeclaredTypes(),
            step.source(),
            binder -> binder.bindQuery(step.node(), Binder.TargetColumns.ANY));
    SiteDependencies.of(bound.sourceSpans()).requireReadOnly();
    List<String> names = bound.value().names();
    for (String name : names) {
      if (names.indexOf(name) != names.lastIndexOf(name)) {
        throw new SetwiseException(
                SqlState.DUPLICATE_COLUMN,
                "the " + label + " side has two columns \"" + name + "\"")
            .withHint("Rename one of the columns with AS.");
      }
    }
    return new DiffSide(label, bound, isTable);
  }

  Query getQuery() {
    return bound.value();
  }

  Column getColumn(String name) {
    return getQuery().outputs().get(getQuery().names().indexOf(name));
  }

  private Stream<TableProfile> streamStoredTable() {
    return isTable && bound.tables().size() == 1
        ? Stream.of(bound.tables().getFirst().table())
        : Stream.empty();
  }

  /** Returns the columns of the table's primary key. Empty for a query, and if there is none. */
  List<String> getPrimaryKey() {
    return streamStoredTable()
        .flatMap(table -> table.indexes().stream())
        .filter(IndexProfile::primary)
        .map(IndexProfile::columns)
        .findFirst()
        .orElse(List.of());
  }

  boolean storesJson(String name) {
    return streamStoredTable()
        .flatMap(table -> table.columns().stream())
        .anyMatch(column -> column.name().equals(name) && column.storesJson());
  }
}
