package dev.setwise.server.console;

import dev.setwise.core.error.SqlState;
import dev.setwise.planner.query.Engine;
import dev.setwise.server.auth.User;
import dev.setwise.server.html.PageRenderer;
import dev.setwise.server.http.HttpResponse;
import dev.setwise.server.http.QueryStrings;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.spi.SetwiseException;
import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Routes a request URI to its console page. Every page shows one context, to which the user must
 * have access.
 */
public final class WebConsole implements BiFunction<User, URI, HttpResponse> {
  /** A page's title, and the template and variables of its content. See {@link PageRenderer}. */
  record Page(String title, String template, Map<String, ? extends @Nullable Object> model) {}

  private final EngineRegistry engines;

  private final Path stateDirectory;
  private final List<Path> mappings;
  private final SchemaProbes probes = new SchemaProbes();

  /**
   * Creates a console that reads runs from the log in {@code stateDirectory}, and lineage from
   * {@code mappings}.
   */
  public WebConsole(EngineRegistry engines, Path stateDirectory, List<Path> mappings) {
    this.stateDirectory = stateDirectory;
    this.mappings = mappings;
    this.engines = engines;
  }

  @Override
  public HttpResponse apply(User user, URI uri) {
    Map<String, String> queryParameters = QueryStrings.parseQueryString(uri);
    String context = user.resolveContext(null);
    Page page;
    int status = 200;
    try {
      context = user.resolveContext(queryParameters.get("context"));
      page =
          routePage(
              uri.getPath(),
              engines.getEngine(context, user.createScope(context)),
              queryParameters);
    } catch (SetwiseException e) {
      status =
          switch (e.getState()) {
            case INSUFFICIENT_PRIVILEGE -> 403;
            case UNDEFINED_OBJECT, UNDEFINED_TABLE -> 404;
            default -> 502;
          };
      page = new Page("Error", "console/error.ftlh", Map.of("error", e.render()));
    }
    Map<String, @Nullable Object> model = new HashMap<>(page.model());
    model.put("user", user.name());
    model.put("contexts", user.contexts());
    model.put("context", context);
    model.put("currentPath", uri.getPath());
    return HttpResponse.ofHtml(
        status, PageRenderer.renderPage(page.title(), page.template(), model));
  }

  private Page routePage(String path, Engine engine, Map<String, String> queryParameters) {
    TopologyPages topologyPages = new TopologyPages(engine.getContext(), probes);
    if (!List.of("/", "/schema", "/table").contains(path)) {
      engine.getContext().getCatalog().getScope().requireAllGrants("the page " + path);
    }
    if (path.startsWith("/run")) {
      return new RunPages(stateDirectory, engine).renderPage(path, queryParameters);
    }
    String schema = queryParameters.getOrDefault("schema", "");
    return switch (path) {
      case "/" -> topologyPages.renderOverview();
      case "/schema" -> topologyPages.renderSchema(schema);
      case "/table" -> topologyPages.renderTable(schema, queryParameters.getOrDefault("table", ""));
      case "/lineage" ->
          LineagePage.of(
              UnavailableSite.replaceUnreachableSites(engine, probes),
              mappings,
              queryParameters.get("table"));
      default -> throw createNotFoundError("page");
    };
  }

  static SetwiseException createNotFoundError(String resourceKind) {
    return new SetwiseException(SqlState.UNDEFINED_OBJECT, "there is no such " + resourceKind);
  }
}
