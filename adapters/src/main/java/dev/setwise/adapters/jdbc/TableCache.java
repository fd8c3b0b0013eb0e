package dev.setwise.adapters.jdbc;

import com.github.benmanes.caffeine.cache.Cache;
import com.google.common.base.Suppliers;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableKeys;
import dev.setwise.core.metadata.TableProfile;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Caches a site's table profiles. An entry older than one second is revalidated against the
 * catalog, and keeps its profile instance unless the table's definition or size has changed.
 */
final class TableCache {
  private static final long REVALIDATE_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long STATISTICS_TTL_NANOS = TimeUnit.MINUTES.toNanos(10);
  private static final int MAX_CACHED_TABLES = 100_000;
  private static final int MAX_CACHED_LISTINGS = 16;
  private static final double TOLERATED_GROWTH = 1.25;

  private record CacheEntry(
      TableProfile catalogProfile,
      TableProfile profile,
      long checkStarted,
      long checkedAtNanos,
      long measuredAtNanos) {
    CacheEntry withCheckStarted(long nanos) {
      return new CacheEntry(catalogProfile, profile, nanos, checkedAtNanos, measuredAtNanos);
    }
  }

  final SchemaChangeDetector changeDetector = new SchemaChangeDetector();
  private final JdbcSite site;
  private final Cache<List<String>, CacheEntry> entries = Caches.createBounded(MAX_CACHED_TABLES);
  private final Supplier<Cache<List<Object>, Map<String, TableKeys>>> keyListings =
      Suppliers.memoize(TableCache::createListingCache);
  private final Supplier<Cache<List<Object>, Map<String, List<ColumnProfile>>>> columnListings =
      Suppliers.memoize(TableCache::createListingCache);
  private final AtomicLong generation = new AtomicLong();
  private volatile long expiredAt = System.nanoTime();

  TableCache(JdbcSite site) {
    this.site = site;
  }

  private static <V> Cache<List<Object>, V> createListingCache() {
    return Caches.createBuilder()
        .maximumSize(MAX_CACHED_LISTINGS)
        .expireAfterWrite(Duration.ofNanos(REVALIDATE_INTERVAL_NANOS))
        .build();
  }

  /** Returns the keys of many tables, which each scan of a system table may request. */
  Map<String, TableKeys> getKeys(
      String schema, List<String> names, Supplier<Map<String, TableKeys>> loader) {
    return getListing(keyListings.get(), List.of(schema, names), loader);
  }

  Map<String, List<ColumnProfile>> getColumns(
      String schema, List<String> names, Supplier<Map<String, List<ColumnProfile>>> loader) {
    return getListing(columnListings.get(), List.of(expiredAt, schema, names), loader);
  }

  /** Loads outside the cache's lock, where a waiting thread could not be cancelled. */
  private <V> V getListing(Cache<List<Object>, V> cache, List<Object> request, Supplier<V> loader) {
    List<Object> key = List.of(generation.get(), request);
    V listing = cache.getIfPresent(key);
    if (listing == null) {
      listing = loader.get();
      cache.put(key, listing);
    }
    return listing;
  }

  @Nullable TableProfile getTable(String schema, String name) {
    List<String> key = List.of(schema, name);
    CacheEntry cachedEntry = entries.getIfPresent(key);
    long now = System.nanoTime();
    if (cachedEntry != null && now - cachedEntry.checkedAtNanos() < REVALIDATE_INTERVAL_NANOS) {
      if (cachedEntry.checkStarted() - expiredAt >= 0) {
        return cachedEntry.profile();
      }
      if (Boolean.TRUE.equals(
          site.queryMetadata(connection -> hasSameColumns(connection, cachedEntry.profile())))) {
        entries.asMap().replace(key, cachedEntry, cachedEntry.withCheckStarted(now));
        return cachedEntry.profile();
      }
    }
    long startGeneration = generation.get();
    CacheEntry loaded =
        site.queryMetadata(connection -> loadEntry(connection, schema, name, cachedEntry, now));
    if (loaded == null) {
      entries.invalidate(key);
      return null;
    }
    // Threads that load concurrently all return the same instance.
    CacheEntry mergedEntry =
        entries
            .asMap()
            .merge(
                key,
                loaded,
                (existing, candidate) ->
                    existing.checkedAtNanos() - now > 0
                            && (existing.checkStarted() - now >= 0
                                || isEquivalent(
                                    existing.catalogProfile(), candidate.catalogProfile()))
                        ? existing
                        : candidate);
    if (generation.get() != startGeneration) {
      entries.invalidate(key);
    }
    return mergedEntry.profile();
  }

  /**
   * Returns whether the server's column names are those of {@code table}, without a full
   * description.
   */
  private boolean hasSameColumns(Connection connection, TableProfile table) throws SQLException {
    try {
      return site.getCatalog()
          .listColumnNames(connection, table)
          .equals(table.columns().stream().map(ColumnProfile::name).toList());
    } catch (SQLException e) {
      rethrowIfClosedOrCancelled(connection, e);
      if (site.translateError(e).hasState(SqlState.LOCK_NOT_AVAILABLE)) {
        throw e;
      }
      // The table may be dropped, or readable only in some columns. The catalog tells which.
      return false;
    }
  }

  /** Makes {@link #getTable} check the column names of each entry on its next use. */
  void expireEntries() {
    expiredAt = System.nanoTime();
  }

  void invalidateAll() {
    generation.incrementAndGet();
    entries.invalidateAll();
  }

  private @Nullable CacheEntry loadEntry(
      Connection connection, String schema, String name, @Nullable CacheEntry cachedEntry, long now)
      throws SQLException {
    TableProfile catalogProfile = site.getCatalog().describeTable(connection, schema, name);
    if (catalogProfile == null) {
      return null;
    }
    if (cachedEntry != null
        && now - cachedEntry.measuredAtNanos() < STATISTICS_TTL_NANOS
        && isEquivalent(cachedEntry.catalogProfile(), catalogProfile)) {
      return new CacheEntry(
          cachedEntry.catalogProfile(),
          cachedEntry.profile(),
          now,
          System.nanoTime(),
          cachedEntry.measuredAtNanos());
    }
    return new CacheEntry(
        catalogProfile, collectStatistics(connection, catalogProfile), now, System.nanoTime(), now);
  }

  private TableProfile collectStatistics(Connection connection, TableProfile catalogProfile)
      throws SQLException {
    TableProfile profileWithStatistics = catalogProfile;
    try {
      profileWithStatistics = site.getCatalog().collectStatistics(connection, catalogProfile);
    } catch (SQLException e) {
      // Statistics never affect query results, so the failure is ignored.
      rethrowIfClosedOrCancelled(connection, e);
      if (site.translateError(e).hasState(SqlState.QUERY_CANCELED)) {
        // A view whose statistics query timed out would also time out in the schema change query.
        return catalogProfile;
      }
    }
    try {
      if (site.usesSchemaChangeDetector()) {
        changeDetector.recordColumns(connection, profileWithStatistics);
      }
    } catch (SQLException e) {
      // The user may have SELECT privilege on only some columns.
      rethrowIfClosedOrCancelled(connection, e);
    }
    return profileWithStatistics;
  }

  private static void rethrowIfClosedOrCancelled(Connection connection, SQLException e)
      throws SQLException {
    if (connection.isClosed() || CancellationToken.isRequested()) {
      throw e;
    }
  }

  private static boolean isEquivalent(TableProfile left, TableProfile right) {
    return Math.max(left.rows(), right.rows())
            <= Math.min(left.rows(), right.rows()) * TOLERATED_GROWTH + 10
        && getDefinition(left).equals(getDefinition(right));
  }

  private static List<Object> getDefinition(TableProfile table) {
    List<Object> attributes = new ArrayList<>();
    for (ColumnProfile column : table.columns()) {
      attributes.add(
          List.of(
              column.name(),
              column.type(),
              column.nullable(),
              column.hidden(),
              column.traits(),
              column.distinct() > 0));
    }
    for (IndexProfile index : table.indexes()) {
      attributes.add(List.of(index.name(), index.columns(), index.unique(), index.primary()));
    }
    return attributes;
  }
}
