package dev.setwise.planner.ddl;

import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.BoundQuery;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.bind.ViewExpander;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.calcite.sql.SqlIdentifier;

/** Binds CREATE TEMP VIEW and DROP VIEW. */
public final class TempViewBinder {
  private final TempViewRegistry tempViews;
  private final TableResolver resolver;
  private final DmlBinder binder;

  public TempViewBinder(TempViewRegistry tempViews, TableResolver resolver, DmlBinder binder) {
    this.tempViews = tempViews;
    this.resolver = resolver;
    this.binder = binder;
  }

  /** Returns the validated view that {@code create}, a statement of {@code source}, defines. */
  public View bindCreateView(
      DdlCommand.CreateTempView create, SqlSource source, Map<String, DataType> declaredTypes) {
    SqlIdentifier identifier = create.name();
    if (!identifier.isSimple()) {
      throw binder.createError(
          SqlState.INVALID_TABLE_DEFINITION,
          "temp view name " + identifier + " must not be schema-qualified",
          identifier);
    }
    String existingName = tempViews.findViewName(identifier);
    String name = existingName != null ? existingName : identifier.getSimple();
    Set<String> tempNames = new HashSet<>(resolver.getCatalog().getSessionTables().keySet());
    if (!Identifier.fromLastPart(identifier).findMatches(tempNames).isEmpty()) {
      throw binder.createError(
          SqlState.DUPLICATE_TABLE, "temp table " + name + " already exists", identifier);
    } else if (existingName != null && !create.replace()) {
      throw binder
          .createError(SqlState.DUPLICATE_TABLE, "view " + name + " already exists", identifier)
          .withHint("Write CREATE OR REPLACE TEMP VIEW.");
    }
    tempNames.addAll(tempViews.getViews().keySet());
    Predicate<String> isTempName = table -> tempNames.stream().anyMatch(table::equalsIgnoreCase);
    View view = View.ofTemp(name, create.query(), source, create.columns(), List.of(), isTempName);
    // The new definition is in scope, so that a replacement that closes a cycle is rejected.
    BoundQuery query =
        ViewExpander.bindView(
            view, resolver.withTempViews(tempViews.withView(view)), declaredTypes);
    return View.ofTemp(
        name, create.query(), source, create.columns(), query.query().names(), isTempName);
  }

  public BoundDdl bindDropView(DdlCommand.DropView drop) {
    List<String> names = new ArrayList<>();
    for (SqlIdentifier identifier : drop.names()) {
      String name = tempViews.findViewName(identifier);
      if (name != null) {
        names.add(name);
      } else {
        binder.callAtPosition(identifier, () -> requireMissingView(identifier, drop.ifExists()));
      }
    }
    names.addAll(tempViews.findDependentViews(names, drop.cascade()));
    return new BoundDdl(
        "DROP VIEW " + DdlBinder.joinNames(drop.names()), List.of(), List.of(), names);
  }

  private boolean requireMissingView(SqlIdentifier name, boolean ifExists) {
    if (name.isSimple()
        && !Identifier.fromLastPart(name)
            .findMatches(resolver.getCatalog().getSessionTables().keySet())
            .isEmpty()) {
      throw new SetwiseException(SqlState.WRONG_OBJECT_TYPE, name + " is not a view")
          .withHint("Use DROP TABLE.");
    } else if (resolver.findView(name) != null) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "DROP VIEW is not supported for view " + name + ", which a file defines")
          .withHint("Delete its file from the views directory.");
    } else if (!name.isSimple() && !resolver.findTables(name).isEmpty()) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "DROP VIEW is not supported for " + name + ", which a server stores")
          .withHint("Use EXECUTE AT " + name.names.getFirst() + " $$ DROP VIEW ... $$.");
    } else if (!ifExists) {
      throw new SetwiseException(SqlState.UNDEFINED_TABLE, "view " + name + " does not exist")
          .withHint(NameSuggester.suggestName(name.names.getLast(), tempViews.getViews().keySet()));
    }
    return true;
  }
}
