package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.catalog.Catalog;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.catalog.SessionTable;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.parse.NamedParameter;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.topology.Context;
import dev.setwise.topology.LogicalSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Supplier;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * Resolves the names that a query can reference: the tables, views and subplans of a {@link
 * Catalog}. It serves one statement, whose views it records.
 */
public final class TableResolver {
  /**
   * The transaction's view of table metadata and parameter values, which overrides the sites and
   * the SQL text.
   */
  public interface TransactionView {
    TransactionView DEFAULT = new TransactionView() {};

    /** Returns the view of {@code site} in which the statement's tables are looked up. */
    default Site getSiteView(Site site) {
      return site;
    }

    /** Returns the table with exactly this {@code name}, or null. */
    default @Nullable TableProfile findTable(Site site, String schema, String name) {
      return site.findTable(schema, name);
    }

    /** Returns the value of a {@code parameter} that names a table through IDENTIFIER. */
    default String resolveIdentifierParameter(String parameter) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED,
          "IDENTIFIER is supported only in mappings, not in a standalone query (parameter :"
              + parameter
              + ")");
    }
  }

  private final Context context;
  private final SchemaOverlay overlay;
  private final TransactionView view;
  private final Catalog catalog;
  private final ViewResolver viewResolver;
  private SequenceState sequenceState = SequenceState.DEFAULT;

  public TableResolver(Context context) {
    this(context, new SchemaOverlay(), TransactionView.DEFAULT);
  }

  public TableResolver(Context context, SchemaOverlay overlay, TransactionView view) {
    this(context, overlay, view, context.getCatalog(), new ViewResolver(context, Map.of()));
  }

  private TableResolver(
      Context context,
      SchemaOverlay overlay,
      TransactionView view,
      Catalog catalog,
      ViewResolver viewResolver) {
    this.overlay = overlay;
    this.viewResolver = viewResolver;
    this.view = view;
    this.context = context;
    this.catalog = catalog;
  }

  /**
   * Returns the context's catalog, with the session's tables and subplans. In the query of a
   * context's view, it is not limited by the user's grants.
   */
  public Catalog getCatalog() {
    return viewResolver.isInContextView() ? catalog.getViewCatalog() : catalog;
  }

  public Context getContext() {
    return context;
  }

  /**
   * Returns a resolver with an added session table, which shadows stored tables with that
   * unqualified name.
   *
   * @param querySupplier called for each reference, to obtain a plan with fresh columns
   */
  public TableResolver withTable(String name, Supplier<Query> querySupplier) {
    return new TableResolver(
        context,
        overlay,
        view,
        catalog.withSessionTable(name, new SessionTable(querySupplier)),
        viewResolver);
  }

  public TableResolver withSubplan(Subplan subplan) {
    return new TableResolver(
        context, overlay, view, catalog.withFunction(subplan.name(), subplan), viewResolver);
  }

  /** Returns a resolver for a new statement, with the session's {@code tempViews} by name. */
  public TableResolver withTempViews(Map<String, View> tempViews) {
    return new TableResolver(context, overlay, view, catalog, new ViewResolver(context, tempViews));
  }

  /** Returns a resolver that looks up each stored table at the site that {@code mapper} returns. */
  TableResolver withSiteMapper(FileSelector.SiteMapper mapper) {
    return new TableResolver(context, overlay, mapper.wrapView(view), catalog, viewResolver);
  }

  /**
   * Sets the session's view of sequences. A resolver that is derived from this one has the default.
   */
  public void setSequenceState(SequenceState state) {
    sequenceState = state;
  }

  SchemaOverlay getSchemaOverlay() {
    return overlay;
  }

  SequenceState getSequenceState() {
    return sequenceState;
  }

  public ViewResolver getViewResolver() {
    return viewResolver;
  }

  /**
   * Resolves {@code schema.IDENTIFIER(:parameter)} to a table name; returns any other {@code item}
   * unchanged.
   */
  SqlNode resolveIdentifierCall(SqlNode item) {
    if (item.getKind() != SqlKind.COLLECTION_TABLE
        || !(((SqlCall) item).operand(0) instanceof SqlCall call)
        || !call.getOperator().getName().equals("identifier")) {
      return item;
    }
    if (call.operandCount() != 1 || !(call.operand(0) instanceof NamedParameter parameter)) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR, "IDENTIFIER takes one parameter, such as :f.name");
    }
    List<String> names = new ArrayList<>(call.getOperator().getNameAsId().names);
    names.set(
        names.size() - 1, view.resolveIdentifierParameter(String.join(".", parameter.getNames())));
    return new SqlIdentifier(names, item.getParserPosition());
  }

  @Nullable Query findSessionTable(Identifier name) {
    SessionTable table = findUniqueMatch(name, catalog.getSessionTables());
    return table == null ? null : table.createQuery();
  }

  @Nullable Subplan findSubplan(Identifier name) {
    return (Subplan) findUniqueMatch(name, catalog.getSessionFunctions());
  }

  private <T> @Nullable T findUniqueMatch(Identifier name, Map<String, T> valuesByName) {
    List<String> matches = name.findMatches(valuesByName.keySet());
    return matches.size() == 1 && viewResolver.isSessionNameVisible(name)
        ? valuesByName.get(matches.get(0))
        : null;
  }

  /**
   * Returns the view {@code name}, or the stored table at each binding of its schema. Otherwise
   * throws an error with suggestions.
   */
  public List<TableReference> resolveTable(SqlIdentifier name) {
    View tempView =
        name.isSimple() ? viewResolver.findTempView(Identifier.fromLastPart(name)) : null;
    List<TableReference> matches =
        tempView != null
            ? List.of(TableReference.ofView(tempView, catalog))
            : findRelations(name, true);
    if (matches.isEmpty()) {
      throw createTableNotFoundError(name);
    }
    return matches;
  }

  /** Returns the stored table {@code name} at each binding of its schema, which must exist. */
  public List<TableReference> findTables(SqlIdentifier name) {
    return findRelations(name, false);
  }

  /** Returns the view that {@code name} denotes, or null. It reads no site's metadata. */
  public @Nullable View findView(SqlIdentifier name) {
    Identifier viewName = Identifier.fromLastPart(name);
    if (!name.isSimple()) {
      return name.names.size() > 2
          ? null
          : viewResolver.findView(resolveCatalogSchema(Identifier.of(name, 0)), viewName);
    } else if (findUniqueMatch(viewName, catalog.getSessionTables()) != null) {
      return null;
    }
    View match = viewResolver.findTempView(viewName);
    for (CatalogSchema schema : listSearchedSchemas()) {
      match = match != null ? match : viewResolver.findView(schema, viewName);
    }
    return match;
  }

  private List<TableReference> findRelations(SqlIdentifier name, boolean includeViews) {
    if (name.names.size() > 2) {
      throw new SetwiseException(
              SqlState.SYNTAX_ERROR, "too many parts in the table name " + formatIdentifier(name))
          .withHint("Write schema.table, and quote a name with a dot: inbox.\"books.csv\".");
    }
    if (!name.isSimple()) {
      return findInSchema(
          resolveCatalogSchema(Identifier.of(name, 0)),
          Identifier.fromLastPart(name),
          includeViews);
    }
    List<TableReference> matches =
        name.getSimple().startsWith("pg_")
            ? findInSchema(
                Objects.requireNonNull(getCatalog().findSchema(Catalog.PG_CATALOG)),
                Identifier.fromLastPart(name),
                false)
            : List.of();
    for (CatalogSchema schema :
        matches.isEmpty() ? listSearchedSchemas() : List.<CatalogSchema>of()) {
      List<TableReference> schemaMatches =
          findInSchema(schema, Identifier.fromLastPart(name), includeViews);
      if (!schemaMatches.isEmpty() && !matches.isEmpty()) {
        throw new SetwiseException(
                SqlState.AMBIGUOUS_ALIAS,
                "table " + Identifier.fromLastPart(name) + " is in several schemas")
            .withHint(
                "Write "
                    + matches.get(0).getQualifiedName()
                    + " or "
                    + schemaMatches.get(0).getQualifiedName()
                    + ".");
      }
      matches = schemaMatches.isEmpty() ? matches : schemaMatches;
      if (!matches.isEmpty() && getCatalog().getScope().searchPath() != null) {
        break;
      }
    }
    return matches;
  }

  /** Returns the schemas in which an unqualified name is sought. */
  private List<CatalogSchema> listSearchedSchemas() {
    return getCatalog().listSearchPath().stream()
        .map(getCatalog()::findSchema)
        .filter(Objects::nonNull)
        .toList();
  }

  /** Returns the bindings of the schema {@code name} for a write, which a system schema rejects. */
  public LogicalSchema resolveSchema(Identifier name) {
    CatalogSchema catalogSchema = resolveCatalogSchema(name);
    LogicalSchema schema = context.findSchema(catalogSchema.getName());
    if (schema == null) {
      throw new SetwiseException(
          SqlState.READ_ONLY_SQL_TRANSACTION,
          "schema "
              + catalogSchema.getName()
              + (catalogSchema.isSystem()
                  ? " is a system schema, which is read-only"
                  : " has only views, which are read-only"));
    }
    return schema;
  }

  /** Returns the schema {@code name}, or throws an error with suggestions. */
  public CatalogSchema resolveCatalogSchema(Identifier name) {
    List<CatalogSchema> matches =
        name.findMatches(getCatalog().listLogicalSchemas(), CatalogSchema::getName);
    if (matches.isEmpty()) {
      matches = name.findMatches(getCatalog().listAllSchemas(), CatalogSchema::getName);
    }
    if (matches.size() != 1) {
      List<String> schemaNames =
          getCatalog().listUserSchemas().stream().map(CatalogSchema::getName).toList();
      String availableSchemas =
          "Context " + context.getName() + " has " + String.join(", ", schemaNames) + ".";
      throw new SetwiseException(SqlState.INVALID_SCHEMA_NAME, "schema " + name + " does not exist")
          .withHint(
              joinSentences(
                  NameSuggester.suggestName(name.text(), schemaNames),
                  schemaNames.isEmpty() ? null : availableSchemas));
    }
    return matches.getFirst();
  }

  private List<TableReference> findInSchema(
      CatalogSchema schema, Identifier name, boolean includeViews) {
    List<TableReference> matches = new ArrayList<>();
    View match = includeViews && !schema.isSystem() ? viewResolver.findView(schema, name) : null;
    if (match != null) {
      matches.add(TableReference.ofView(match, catalog));
      return matches;
    }
    String schemaWithoutTable = null;
    for (PhysicalSchema binding : schema.getPhysicalSchemas()) {
      TableReference tableReference = findTableAtBinding(schema, binding, name);
      if (tableReference == null) {
        schemaWithoutTable = binding.getQualifiedName();
      } else {
        matches.add(tableReference);
      }
    }
    if (schemaWithoutTable != null && !matches.isEmpty()) {
      throw new SetwiseException(
              SqlState.UNDEFINED_TABLE, schemaWithoutTable + " has no table " + name)
          .withHint(describeSchemaBindings(schema.getName()));
    }
    return matches;
  }

  private @Nullable TableReference findTableAtBinding(
      CatalogSchema schema, PhysicalSchema binding, Identifier name) {
    Site site = view.getSiteView(binding.getSite());
    String physicalSchema = binding.getPhysicalSchema();
    String exactName = name.text();
    TableProfile table = view.findTable(site, physicalSchema, exactName);
    if (table == null && !name.quoted()) {
      List<String> matchingNames =
          overlay.findTableNamesIgnoringCase(site, physicalSchema, exactName);
      if (matchingNames.size() > 1) {
        throw new SetwiseException(
                SqlState.AMBIGUOUS_ALIAS, "table " + name + " is ambiguous in " + schema.getName())
            .withHint("Quote one of \"" + String.join("\", \"", matchingNames) + "\".");
      }
      if (matchingNames.size() == 1) {
        exactName = matchingNames.get(0);
        table = view.findTable(site, physicalSchema, exactName);
      }
    }
    return table == null
        ? null
        : new TableReference(schema.getName(), site, physicalSchema, exactName, table);
  }

  /**
   * Returns the names to suggest for {@code table}, which the site still lists if it is being
   * dropped.
   */
  private List<String> listOtherNames(CatalogSchema schema, Identifier table) {
    PhysicalSchema binding = schema.hasOnlyViews() ? null : schema.getFirstPhysicalSchema();
    return binding != null
            && overlay.isNewSchema(binding.getSiteName(), binding.getPhysicalSchema())
        ? List.of()
        : schema.listTableNames().stream().filter(name -> !name.equals(table.text())).toList();
  }

  /** Creates the error for a table that does not exist, with suggestions. */
  public SetwiseException createTableNotFoundError(SqlIdentifier name) {
    Identifier table = Identifier.fromLastPart(name);
    if (!name.isSimple()) {
      CatalogSchema schema = resolveCatalogSchema(Identifier.of(name, 0));
      String suggestion = NameSuggester.suggestName(table.text(), listOtherNames(schema, table));
      return new SetwiseException(
              SqlState.UNDEFINED_TABLE, schema.getName() + " has no table " + table)
          .withHint(joinSentences(suggestion, describeSchemaBindings(schema.getName())));
    }
    List<String> candidates = new ArrayList<>(catalog.getSessionTables().keySet());
    candidates.addAll(viewResolver.getTempViewNames());
    candidates.removeIf(
        candidate -> !viewResolver.isSessionNameVisible(new Identifier(candidate, true)));
    for (CatalogSchema schema : getCatalog().listUserSchemas()) {
      candidates.addAll(listOtherNames(schema, table));
    }
    return new SetwiseException(SqlState.UNDEFINED_TABLE, "table " + table + " does not exist")
        .withHint(NameSuggester.suggestName(table.text(), candidates));
  }

  /**
   * Returns a sentence such as "In context prod, shop is shop_prod.public.", or "" for a schema of
   * views.
   */
  public String describeSchemaBindings(String logicalSchema) {
    CatalogSchema schema = getCatalog().findSchema(logicalSchema);
    if (schema == null || schema.hasOnlyViews()) {
      return "";
    }
    StringJoiner physicalNames = new StringJoiner(" and ");
    for (PhysicalSchema binding : schema.getPhysicalSchemas()) {
      physicalNames.add(binding.getQualifiedName());
    }
    return "In context " + context.getName() + ", " + logicalSchema + " is " + physicalNames + ".";
  }

  static String formatIdentifier(SqlIdentifier name) {
    return String.join(".", name.names);
  }

  static @Nullable String joinSentences(@Nullable String first, @Nullable String second) {
    return second == null || second.isEmpty()
        ? first
        : first == null ? second : first + " " + second;
  }
}
