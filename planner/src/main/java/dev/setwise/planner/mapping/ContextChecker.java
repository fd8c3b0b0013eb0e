package dev.setwise.planner.mapping;

import dev.setwise.core.catalog.Catalog;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.CatalogView;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.load.LoadDescriber;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.Context;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reports differences between contexts, and mappings and views that are invalid in a context.
 * Performs no writes.
 */
public final class ContextChecker {
  /** One physical schema of a logical schema, with the tables that are visible to its user. */
  private record SchemaMember(
      String label, PhysicalSchema binding, Map<String, TableProfile> tables) {
    SiteProfile getSiteProfile() {
      return binding.getSite().getProfile();
    }
  }

  private final List<Engine> engines;
  private final Set<String> findings = new LinkedHashSet<>();
  private final PrivilegeChecker privileges = new PrivilegeChecker();

  public ContextChecker(List<Engine> engines) {
    this.engines = engines;
  }

  /** Returns each finding as a line of text or a rendered error. */
  public List<String> getFindings() {
    return List.copyOf(findings);
  }

  /** Compares each logical schema in every context with the first context that has it. */
  public void compareContexts() {
    Set<String> schemas = new LinkedHashSet<>();
    engines.forEach(engine -> schemas.addAll(engine.getContext().listSchemaNames()));
    for (String schema : schemas) {
      List<SchemaMember> members = new ArrayList<>();
      for (Engine engine : engines) {
        runCheck(
            engine.getContext().getName() + ": " + schema,
            () -> addMembers(engine.getContext(), schema, members));
      }
      for (SchemaMember other : members.subList(Math.min(1, members.size()), members.size())) {
        runCheck(other.label + ": " + schema, () -> compareSchemas(schema, members.get(0), other));
      }
    }
  }

  private void runCheck(String subject, Runnable check) {
    try {
      check.run();
    } catch (SetwiseException e) {
      findings.add(subject + ": " + e.render());
    }
  }

  private void addMembers(Context context, String name, List<SchemaMember> members) {
    CatalogSchema schema = context.getCatalog().findSchema(name);
    if (schema == null) {
      findings.add(name + ": the schema is missing in " + context.getName());
      return;
    }
    for (PhysicalSchema binding : schema.getPhysicalSchemas()) {
      Site site = binding.getSite();
      Map<String, TableProfile> tables = new TreeMap<>();
      List<String> names = binding.listTableNames();
      // A directory's files change between runs, so they are checked only through the mappings that
      // read them.
      for (String table : site.getProfile().isFileSite() ? List.<String>of() : names) {
        TableProfile profile = binding.findTable(table);
        if (profile != null) {
          tables.put(table.toLowerCase(Locale.ROOT), profile);
        }
      }
      members.add(
          new SchemaMember(
              context.getName() + (schema.isUnion() ? " (" + site.getName() + ")" : ""),
              binding,
              tables));
    }
  }

  private void compareSchemas(String schema, SchemaMember left, SchemaMember right) {
    if (!left.getSiteProfile().isFileSite() && !right.getSiteProfile().isFileSite()) {
      compareByName(
          schema + ".",
          "table",
          left,
          left.tables,
          right,
          right.tables,
          (name, tables) -> compareTables(name, left, tables.get(0), right, tables.get(1)));
    }
  }

  /**
   * Reports the names that only one side has, and passes the common entries to {@code comparison}.
   */
  private <T> void compareByName(
      String prefix,
      String objectKind,
      SchemaMember left,
      Map<String, T> leftValue,
      SchemaMember right,
      Map<String, T> rightValue,
      BiConsumer<String, List<T>> comparison) {
    Set<String> names = new LinkedHashSet<>(leftValue.keySet());
    names.addAll(rightValue.keySet());
    for (String name : names) {
      T first = leftValue.get(name);
      T second = rightValue.get(name);
      if (first != null && second != null) {
        comparison.accept(prefix + name, List.of(first, second));
      } else {
        findings.add(
            prefix
                + name
                + ": the "
                + objectKind
                + " is in "
                + (first != null ? left : right).label
                + ", and missing in "
                + (first != null ? right : left).label);
      }
    }
  }

  private void compareTables(
      String table,
      SchemaMember left,
      TableProfile leftValue,
      SchemaMember right,
      TableProfile rightValue) {
    boolean sameEngine =
        left.getSiteProfile()
            .requireDialect()
            .getEngineName()
            .equals(right.getSiteProfile().requireDialect().getEngineName());
    compareByName(
        table + ".",
        "column",
        left,
        indexColumnsByName(leftValue),
        right,
        indexColumnsByName(rightValue),
        (name, columns) ->
            reportDifference(
                name,
                left,
                formatColumnType(columns.get(0), sameEngine),
                right,
                formatColumnType(columns.get(1), sameEngine)));
    reportDifference(
        table, left, describeUniqueKeys(leftValue), right, describeUniqueKeys(rightValue));
    // Write privileges are not required at a server that the topology marks read-only.
    boolean isWritable =
        !left.binding.getSite().getProfile().readOnly()
            && !right.binding.getSite().getProfile().readOnly();
    List<String> requiredPrivileges =
        isWritable
            ? PrivilegeChecker.ALL_PRIVILEGES
            : PrivilegeChecker.ALL_PRIVILEGES.subList(0, 1);
    reportDifference(
        table,
        left,
        describePrivileges(left, leftValue, requiredPrivileges),
        right,
        describePrivileges(right, rightValue, requiredPrivileges));
  }

  private void reportDifference(
      String subject, SchemaMember left, String leftValue, SchemaMember right, String rightValue) {
    if (!leftValue.equals(rightValue)) {
      findings.add(
          subject
              + ": "
              + leftValue
              + " in "
              + left.label
              + ", but "
              + rightValue
              + " in "
              + right.label);
    }
  }

  private static Map<String, ColumnProfile> indexColumnsByName(TableProfile table) {
    Map<String, ColumnProfile> columns = new LinkedHashMap<>();
    table.columns().forEach(column -> columns.put(column.name().toLowerCase(Locale.ROOT), column));
    return columns;
  }

  /**
   * Formats a column's type. Engines name one type differently, so the declared name is used only
   * if {@code sameEngine} is true.
   */
  private static String formatColumnType(ColumnProfile column, boolean sameEngine) {
    String type =
        sameEngine
            ? column.traits().getOrDefault("declared", column.type().toString())
            : column.type().toString();
    return type + (column.nullable() ? "" : " NOT NULL");
  }

  private static String describeUniqueKeys(TableProfile table) {
    Set<String> keys = new TreeSet<>();
    table.indexes().stream()
        .filter(IndexProfile::unique)
        .forEach(index ->
            keys.add("(" + String.join(", ", index.columns()).toLowerCase(Locale.ROOT) + ")"));
    return keys.isEmpty() ? "no unique key" : "unique on " + String.join(" and ", keys);
  }

  private String describePrivileges(
      SchemaMember member, TableProfile table, List<String> requiredPrivileges) {
    List<String> grantedPrivileges =
        requiredPrivileges.stream()
            .filter(
                privilege -> privileges.hasPrivilege(member.binding.getSite(), table, privilege))
            .toList();
    return grantedPrivileges.isEmpty()
        ? "no privileges"
        : "privileges " + String.join(", ", grantedPrivileges);
  }

  /**
   * Binds the mappings in order and then the views in each context, and checks that the context's
   * user has the required privileges.
   */
  public void checkMappings(
      List<Path> files, Map<String, ? extends @Nullable Object> parameters, boolean createMissing) {
    for (Engine engine : engines) {
      List<ParsedMapping> mappings =
          files.stream()
              .map(file -> ParsedMapping.readFile(file, engine.getContext().getDialect()))
              .toList();
      Deque<MappingValidator> validators = new ArrayDeque<>();
      for (ParsedMapping mapping : mappings) {
        String subject = mapping.name() + " does not fit " + engine.getContext().getName();
        runCheck(
            subject,
            () -> {
              validators.push(
                  MappingValidator.of(
                      engine,
                      SessionOptions.DEFAULT,
                      mapping,
                      parameters,
                      createMissing,
                      validators.peek()));
              validators
                  .element()
                  .getStatements()
                  .forEach(statement -> checkStatement(subject, statement));
            });
      }
      checkViews(
          engine.getContext(), MappingValidator.getOrCreate(validators.peek(), engine, parameters));
    }
  }

  private void checkViews(Context context, MappingValidator validator) {
    Catalog catalog = context.getCatalog();
    catalog
        .getViews()
        .listMisplacedFiles()
        .forEach(file ->
            findings.add(
                file + " defines no view: it must be directly in the directory of a schema"));
    for (CatalogSchema schema : catalog.listAllSchemas()) {
      for (String name : schema.listContextViewNames()) {
        String subject =
            "view " + schema.getName() + "." + name + " does not fit " + context.getName();
        runCheck(subject, () -> checkView(subject, schema, name, validator));
      }
    }
  }

  private void checkView(
      String subject, CatalogSchema schema, String name, MappingValidator validator) {
    if (!schema.hasOnlyViews() && schema.getFirstPhysicalSchema().findTable(name) != null) {
      findings.add(
          subject
              + ": it hides the table of that name in "
              + schema.getFirstPhysicalSchema().getQualifiedName());
    }
    CatalogView view = schema.findView(name);
    for (TableReference table :
        view == null
            ? List.<TableReference>of()
            : validator.bindView(view.getDefinition()).query().tables()) {
      if (!privileges.hasPrivilege(table.site(), table.table(), "SELECT")) {
        findings.add(subject + ": it needs the privilege SELECT on " + table.getQualifiedName());
      }
    }
  }

  private void checkStatement(String subject, BoundMappingStatement statement) {
    String line = subject + ": line " + statement.step().node().getParserPosition().getLineNum();
    String messagePrefix = line + " needs ";
    if (statement.bound() instanceof BoundStatement.Load(var load, _)) {
      LoadDescriber.describeNarrowerColumns(load)
          .forEach(narrowing -> findings.add(line + " copies " + narrowing));
    }
    BiConsumer<TableReference, String> requirePrivilege =
        (table, privilege) -> {
          if (!privileges.hasPrivilege(table.site(), table.table(), privilege)) {
            findings.add(
                messagePrefix + "the privilege " + privilege + " on " + table.getQualifiedName());
          }
        };
    statement.tables().forEach(table -> requirePrivilege.accept(table, "SELECT"));
    for (WriteInput writeInput : statement.writeInputs()) {
      TableReference table = writeInput.table();
      if (table != null) {
        writeInput.actions().forEach(action -> requirePrivilege.accept(table, action.name()));
        SiteProfile site = table.site().getProfile();
        boolean needsStagingTable =
            statement.bound() instanceof BoundStatement.Load(var load, var rejects)
                && LoadDescriber.needsStagingTable(load, rejects);
        if (needsStagingTable
            && writeInput.equals(statement.writeInputs().get(0))
            && !site.isFileSite()
            && !site.tempTables()) {
          findings.add(messagePrefix + "temp tables at server " + site.name());
        }
      }
    }
  }
}
