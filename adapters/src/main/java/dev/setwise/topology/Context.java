package dev.setwise.topology;

import com.google.common.base.Suppliers;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.core.catalog.Catalog;
import dev.setwise.core.catalog.FunctionSites;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.catalog.SessionScope;
import dev.setwise.core.error.Closeables;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.spi.FederationCapabilities;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.StagingAdapter;
import dev.setwise.topology.ContextEntry.Target;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An open context: its logical schemas, and the sites that it owns. It is thread-safe. */
public final class Context implements AutoCloseable {
  static final ZoneId UTC = ZoneId.of("UTC");

  private final ContextEntry entry;
  private final Map<String, ServerEntry> servers;
  private final Function<String, @Nullable String> env;
  private final Map<String, Site> sites;
  private final SessionScope scope;

  /** The context that owns the sites: this one, unless it is a session's view of another. */
  private final Context owner;

  private final Map<String, LogicalSchema> schemas = new ConcurrentHashMap<>();
  private final Supplier<Catalog> catalog = Suppliers.memoize(this::createCatalog);
  private volatile Catalog.@Nullable ViewBinder viewBinder;
  private volatile boolean closed;

  Context(
      ContextEntry entry,
      Map<String, ServerEntry> servers,
      Function<String, @Nullable String> env) {
    this.entry = entry;
    this.servers = servers;
    this.env = env;
    this.sites = new ConcurrentHashMap<>();
    this.scope = SessionScope.UNRESTRICTED;
    this.owner = this;
  }

  private Context(Context owner, SessionScope scope) {
    this.entry = owner.entry;
    this.servers = owner.servers;
    this.env = owner.env;
    this.sites = owner.sites;
    this.scope = scope;
    this.owner = owner;
  }

  /**
   * Returns this context as {@code sessionScope} sees it. It shares the sites, so it needs no
   * closing.
   */
  public Context withScope(SessionScope sessionScope) {
    return new Context(owner, sessionScope);
  }

  /** Returns a context over existing sites, with PostgreSQL's dialect and no views. */
  public static Context of(
      String name,
      ZoneId zone,
      Map<String, Object> params,
      Map<String, List<SchemaBinding>> schemas,
      @Nullable Site staging) {
    return of(name, ContextSettings.of(zone, params), schemas, staging);
  }

  /**
   * Returns a context over existing sites, which it closes when it is closed.
   *
   * @param staging the staging site, or null for the embedded engine with access to no directory
   */
  public static Context of(
      String name,
      ContextSettings settings,
      Map<String, List<SchemaBinding>> schemas,
      @Nullable Site staging) {
    Map<String, List<Target>> names = new LinkedHashMap<>();
    Context context =
        new Context(new ContextEntry(name, names, settings), Map.of(), variable -> null);
    schemas.forEach((schema, bindings) -> {
      names.put(schema, List.of());
      context.schemas.put(schema, new LogicalSchema(schema, bindings));
      bindings.forEach(
          binding -> context.sites.put(binding.getSite().getName(), binding.getSite()));
    });
    if (staging != null) {
      context.sites.put(SiteProfile.STAGING, staging);
    }
    return context;
  }

  public String getName() {
    return entry.name();
  }

  public ZoneId getZone() {
    return Objects.requireNonNullElse(scope.zone(), entry.settings().zone());
  }

  public SourceDialect getDialect() {
    return entry.settings().dialect();
  }

  /** Returns the default parameter values: Booleans, Longs, BigDecimals and Strings. */
  public Map<String, Object> getParameters() {
    return Collections.unmodifiableMap(entry.settings().params());
  }

  public Catalog getCatalog() {
    return catalog.get();
  }

  private Catalog createCatalog() {
    Map<String, List<? extends PhysicalSchema>> logicalSchemas = new LinkedHashMap<>();
    for (String name : owner.listSchemaNames()) {
      logicalSchemas.put(name, Objects.requireNonNull(owner.findSchema(name)).bindings());
    }
    return new Catalog(
        getName(),
        logicalSchemas,
        entry.settings().views(),
        view ->
            Objects.requireNonNull(viewBinder, "no Engine has set the view binder").bindView(view),
        scope.withSettings(getZone(), scope.searchPath()));
  }

  /** Sets the binder through which the catalog determines the columns of a view. */
  public void setViewBinder(Catalog.ViewBinder binder) {
    viewBinder = binder;
  }

  public List<String> listSchemaNames() {
    return entry.schemas().keySet().stream().filter(scope::isGranted).toList();
  }

  public @Nullable LogicalSchema findSchema(String exactName) {
    List<Target> targets = entry.schemas().get(exactName);
    if (targets == null || !scope.isGranted(exactName)) {
      return null;
    }
    return owner.schemas.computeIfAbsent(
        exactName,
        name -> {
          List<SchemaBinding> bindings = new ArrayList<>();
          for (Target target : targets) {
            bindings.add(
                new SchemaBinding(
                    target.server(), () -> owner.getSite(target.server()), target.schema()));
          }
          return new LogicalSchema(name, bindings);
        });
  }

  /**
   * Returns the site of one of this context's servers, {@link SiteProfile#STAGING} or {@link
   * Catalog#SYSTEM_SITE}.
   */
  public Site getSite(String name) {
    Site site = sites.get(name);
    if (site != null) {
      return site;
    }
    if (name.equals(SiteProfile.LAST_RESORT)) {
      Site functionSite = FunctionSites.findSite(getCatalog(), List.of());
      return functionSite != null ? functionSite : getSite(SiteProfile.STAGING);
    }

    return name.equals(Catalog.SYSTEM_SITE) ? getCatalog().getSystemSite() : owner.openSite(name);
  }

  /** Returns the settings of the topology's server {@code name}, with its variables resolved. */
  public ServerConfig resolveServerConfig(String name) {
    return Objects.requireNonNull(servers.get(name)).resolveConfig(env, getZone());
  }

  /** Calls {@link Site#expireDefinitions} on each open site. It makes no round trip. */
  public void expireDefinitions() {
    sites.values().forEach(Site::expireDefinitions);
  }

  /** Returns the sites that read the tables of this context's other servers directly. */
  public List<FederationCapabilities> listFederatingSites() {
    List<FederationCapabilities> federatingSites = new ArrayList<>();
    for (ServerEntry server : servers.values()) {
      if (!server.getFederatedServers().isEmpty()
          && getSite(server.name()) instanceof FederationCapabilities capabilities) {
        federatingSites.add(capabilities);
      }
    }
    return federatingSites;
  }

  /** Returns the sites of this context that are directories and can be opened. */
  public List<Site> getDirectorySites() {
    List<Site> directorySites = new ArrayList<>();
    for (ServerEntry server : servers.values()) {
      try {
        if (server.findDirectory(env) != null) {
          directorySites.add(getSite(server.name()));
        }
      } catch (SetwiseException unusable) {
        // The statement that uses this server reports the error.
      }
    }
    return directorySites;
  }

  private synchronized Site openSite(String name) {
    if (closed) {
      throw new SetwiseException(
          SqlState.CONNECTION_DOES_NOT_EXIST, "context " + getName() + " is closed");
    }
    Site site = sites.get(name);
    if (site == null) {
      ServerEntry server = servers.get(name);
      if (server == null && !name.equals(SiteProfile.STAGING)) {
        throw new SetwiseException(
            SqlState.UNDEFINED_OBJECT, "context " + getName() + " uses no server " + name);
      }
      site = server == null ? openStaging() : server.openSite(env, getZone());
      sites.put(name, site);
    }
    return site;
  }

  private Site openStaging() {
    List<Path> directories = new ArrayList<>();
    for (ServerEntry server : servers.values()) {
      Path directory = server.findDirectory(env);
      if (directory != null && !(directory instanceof RemotePath)) {
        directories.add(directory);
      }
    }
    return AdapterRegistry.loadServices(StagingAdapter.class).get(0).openSite(directories);
  }

  /** Closes every site, even if closing one fails. */
  @Override
  public synchronized void close() {
    closed = true;
    try {
      Closeables.closeAll(sites.values(), Site::close);
    } finally {
      sites.clear();
    }
  }
}
