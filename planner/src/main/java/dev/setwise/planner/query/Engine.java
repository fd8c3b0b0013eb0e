package dev.setwise.planner.query;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.bind.ViewExpander;
import dev.setwise.rules.Optimizer;
import dev.setwise.topology.Context;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Plans statements in one context and caches the plans. It is thread-safe. */
public final class Engine implements AutoCloseable {
  private static final Logger LOGGER = LoggerFactory.getLogger(Engine.class);
  private static final int MAX_CACHED_PLANS = 500;

  /** Longer statements are rarely repeated, and their plans are large. */
  private static final int MAX_CACHED_SQL_LENGTH = 100_000;

  private final Context context;
  private final ActiveStatementRegistry activeStatements;
  private final Cache<List<Object>, PreparedQuery> planCache =
      Caches.createBounded(MAX_CACHED_PLANS);

  public Engine(Context context) {
    this(context, new ActiveStatementRegistry());
  }

  /** Creates an engine that shares {@code activeStatements} with other scopes of its context. */
  public Engine(Context context, ActiveStatementRegistry activeStatements) {
    this.context = context;
    this.activeStatements = activeStatements;
    context.setViewBinder(view ->
        ViewExpander.bindView(
                view,
                new TableResolver(context),
                new StatementArguments(context, Map.of()).getDeclaredTypes())
            .query());
  }

  public Context getContext() {
    return context;
  }

  public ActiveStatementRegistry getActiveStatements() {
    return activeStatements;
  }

  public Optimizer createOptimizer(SessionOptions options) {
    return new Optimizer(
        site -> context.getSite(site).getProfile(), options.strategy(), options.rewrites());
  }

  /**
   * Returns the cached plan for {@code sql} if its tables and views are unchanged; otherwise calls
   * {@code planner} and caches the result.
   */
  @Nullable PreparedQuery getOrPrepareQuery(
      String sql,
      SourceDialect dialect,
      SessionOptions options,
      Map<String, DataType> declaredTypes,
      Map<String, View> tempViews,
      Supplier<@Nullable PreparedQuery> planner) {
    List<Object> key =
        Arrays.asList(
            sql, dialect, options.strategy(), options.rewrites(), declaredTypes, tempViews);
    PreparedQuery cachedQuery = planCache.getIfPresent(key);
    if (cachedQuery != null && cachedQuery.isCurrent()) {
      LOGGER.debug("plan cache hit");
      return cachedQuery;
    }
    long startNanos = System.nanoTime();
    PreparedQuery preparedQuery = planner.get();
    if (preparedQuery != null) {
      LOGGER.debug(
          "plan cache {}: planned in {} ms",
          cachedQuery == null ? "miss" : "entry is stale",
          (System.nanoTime() - startNanos) / 1_000_000);
    }
    if (preparedQuery != null
        && preparedQuery.isCacheable()
        && sql.length() <= MAX_CACHED_SQL_LENGTH) {
      planCache.put(key, preparedQuery);
    }
    return preparedQuery;
  }

  @Override
  public void close() {
    context.close();
  }
}
