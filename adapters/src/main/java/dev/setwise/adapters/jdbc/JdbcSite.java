package dev.setwise.adapters.jdbc;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.RaisedError;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableKeys;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A site that is accessed through a JDBC driver. It connects lazily, on first use. */
public abstract class JdbcSite implements Site {
  /** An operation on a connection outside any session. */
  public interface MetadataCallback<T> {
    @Nullable T queryMetadata(Connection connection) throws SQLException;
  }

  /** The SQLSTATEs after which the cached table metadata and privileges may be stale. */
  private static final Set<SqlState> STALE_METADATA_STATES =
      Set.of(
          SqlState.UNDEFINED_TABLE,
          SqlState.UNDEFINED_COLUMN,
          SqlState.DATATYPE_MISMATCH,
          SqlState.UNDEFINED_FUNCTION,
          SqlState.INSUFFICIENT_PRIVILEGE,
          SqlState.READ_ONLY_SQL_TRANSACTION,
          SqlState.INVALID_SCHEMA_NAME);

  private static final long PROFILE_TTL_NANOS = TimeUnit.MINUTES.toNanos(1);
  private static final double LOCAL_ROUND_TRIP_MILLIS = 0.1;

  private final ServerConfig config;
  private final ServerOptions options;
  final ConnectionPool pool;
  final TableCache tableCache = new TableCache(this);
  private volatile @Nullable SiteProfile profile;
  private volatile long profiledAtNanos;
  private final Object catalogConnectionLock = new Object();
  private @Nullable Connection catalogConnection;
  private volatile @Nullable String defaultSchema;

  protected JdbcSite(ServerConfig config) {
    this.config = config;
    this.options = ServerOptions.of(config);
    this.pool = new ConnectionPool(this);
  }

  /** Opens a new connection, with the settings that the dialect relies on. */
  protected abstract Connection openConnection() throws SQLException;

  /** Queries the server for this user's capabilities. */
  protected abstract SiteProfile probeProfile(Connection connection, double roundTripMillis)
      throws SQLException;

  protected abstract JdbcCatalog getCatalog();

  /**
   * Creates a session that has sent no statement yet. The session's constructor borrows the
   * connection.
   */
  protected abstract SiteSession createSession(boolean writable);

  /**
   * Returns {@code error} with PostgreSQL's SQLSTATE and a message that does not include the server
   * name.
   */
  protected abstract SetwiseException translateError(SQLException error);

  /**
   * Returns false if the driver begins transactions, and true if sessions send BEGIN themselves.
   */
  protected boolean usesAutoCommit() {
    return true;
  }

  public final ServerConfig getConfig() {
    return config;
  }

  public final ServerOptions getOptions() {
    return options;
  }

  @Override
  public final String getName() {
    return config.name();
  }

  /**
   * Returns the profile, which is refreshed every minute because a standby may be promoted or a
   * privilege granted.
   */
  @Override
  public final SiteProfile getProfile() {
    SiteProfile cachedProfile = profile;
    if (cachedProfile != null && System.nanoTime() - profiledAtNanos < PROFILE_TTL_NANOS) {
      return cachedProfile;
    }
    SiteProfile probedProfile =
        Objects.requireNonNull(
            queryMetadata(connection ->
                probeProfile(
                    connection,
                    cachedProfile == null
                        ? measureRoundTrip(connection)
                        : cachedProfile.costs().roundTrip())));
    boolean unchanged =
        cachedProfile != null
            && cachedProfile.readOnly() == probedProfile.readOnly()
            && cachedProfile.tempTables() == probedProfile.tempTables()
            && getDialectSettings(cachedProfile).equals(getDialectSettings(probedProfile));
    if (cachedProfile != null && !unchanged) {
      // Cached plans were made for the previous profile, and expire with their tables.
      tableCache.invalidateAll();
    }
    profiledAtNanos = System.nanoTime();
    SiteProfile currentProfile = cachedProfile != null && unchanged ? cachedProfile : probedProfile;
    profile = currentProfile;
    return currentProfile;
  }

  private static List<String> getDialectSettings(SiteProfile profile) {
    return profile.isFileSite() ? List.of() : profile.requireDialect().getSettings();
  }

  /**
   * Returns the minimum of several round-trip times, rounded to 0.1 ms or a power of four so that
   * jitter does not change plans.
   */
  private static double measureRoundTrip(Connection connection) throws SQLException {
    double minMillis = Double.MAX_VALUE;
    double elapsedMillis = 0;
    for (int attemptCount = 0;
        attemptCount < 20 && minMillis >= 0.5 && (elapsedMillis < 40 || attemptCount < 2);
        attemptCount++) {
      long start = System.nanoTime();
      connection.isValid(0);
      double millis = (System.nanoTime() - start) / 1e6;
      minMillis = Math.min(minMillis, millis);
      elapsedMillis += millis;
    }
    return minMillis < 0.5
        ? LOCAL_ROUND_TRIP_MILLIS
        : Math.pow(4, Math.rint(Math.log(minMillis) / Math.log(4)));
  }

  @Override
  public final String getDefaultSchema() {
    String schema = defaultSchema;
    if (schema == null) {
      schema = queryMetadata(getCatalog()::getDefaultSchema);
      if (schema == null) {
        throw new SetwiseException(
                SqlState.INVALID_SCHEMA_NAME, "server " + getName() + " has no default schema")
            .withHint("Name an existing schema in the URL, or bind to " + getName() + ".SCHEMA.");
      }
      defaultSchema = schema;
    }
    return schema;
  }

  @Override
  public final List<String> listTableNames(String schema) {
    return listSortedTableNames(schema, null);
  }

  /**
   * Returns the case-insensitive matches of {@code name}. The lower-case name takes precedence, so
   * no other name is searched if it exists.
   */
  @Override
  public final List<String> findTableNamesIgnoringCase(String schema, String name) {
    String lowerCaseName = name.toLowerCase(Locale.ROOT);
    if (findTable(schema, lowerCaseName) != null) {
      return List.of(lowerCaseName);
    }
    List<String> names = listSortedTableNames(schema, name);
    names.removeIf(other -> !other.equalsIgnoreCase(name));
    return names;
  }

  private List<String> listSortedTableNames(String schema, @Nullable String nameFilter) {
    List<String> names =
        queryMetadata(connection -> getCatalog().listTableNames(connection, schema, nameFilter));
    if (names == null) {
      throw new SetwiseException(
          SqlState.INVALID_SCHEMA_NAME,
          "server " + getName() + " has no schema \"" + schema + "\" that this user can see");
    }
    List<String> sorted = new ArrayList<>(names);
    Collections.sort(sorted);
    return sorted;
  }

  @Override
  public final @Nullable TableProfile findTable(String schema, String name) {
    return name.indexOf('\0') >= 0 ? null : tableCache.getTable(schema, name);
  }

  @Override
  public final Map<String, List<ColumnProfile>> listColumns(String schema, List<String> names) {
    return names.size() < 10
        ? Site.super.listColumns(schema, names)
        : tableCache.getColumns(
            schema,
            names,
            () ->
                Objects.requireNonNull(
                    queryMetadata(
                        connection -> getCatalog().listColumns(connection, schema, names))));
  }

  @Override
  public final @Nullable TableProfile describeTable(String schema, String name) {
    return queryMetadata(connection -> getCatalog().describeTable(connection, schema, name));
  }

  @Override
  public final Map<String, TableKeys> listKeys(String schema, List<String> names) {
    boolean isBulk = names.size() >= 10;
    SchemaKeyReader reader =
        isBulk ? getCatalog().getKeyReader() : getCatalog().getKeyReader(names);
    if (reader == null) {
      return Site.super.listKeys(schema, names);
    }
    Supplier<Map<String, TableKeys>> loader =
        () ->
            Objects.requireNonNull(
                queryMetadata(connection -> reader.readKeys(connection, schema)));
    return isBulk ? tableCache.getKeys(schema, names, loader) : loader.get();
  }

  @Override
  public final List<String> listViewNames(String schema) {
    return Objects.requireNonNull(
        queryMetadata(connection -> getCatalog().listViewNames(connection, schema)));
  }

  @Override
  public final Map<String, String> readViewDefinitions(String schema) {
    return Objects.requireNonNull(
        queryMetadata(connection -> getCatalog().readViewDefinitions(connection, schema)));
  }

  @Override
  public final List<ForeignKey> listForeignKeys(String schema, String table, boolean incoming) {
    return Objects.requireNonNull(
        queryMetadata(
            connection -> ForeignKeyReader.readForeignKeys(connection, schema, table, incoming)));
  }

  /**
   * Returns whether sessions detect table changes with {@link SchemaChangeDetector}, because the
   * engine has no cheaper mechanism.
   */
  protected boolean usesSchemaChangeDetector() {
    return true;
  }

  @Override
  public final void expireDefinitions() {
    tableCache.expireEntries();
  }

  @Override
  public final void invalidateMetadata() {
    tableCache.invalidateAll();
  }

  @Override
  public final SiteSession openSession(boolean writable) {
    if (writable && getProfile().readOnly()) {
      throw new SetwiseException(
              SqlState.READ_ONLY_SQL_TRANSACTION, "server " + getName() + " is read-only")
          .withHint(config.readOnly() ? "The topology sets read_only for this server." : null);
    }
    return createSession(writable);
  }

  @Override
  public final void close() {
    pool.close();
  }

  final void setCatalogConnection(@Nullable Connection connection) {
    synchronized (catalogConnectionLock) {
      catalogConnection = connection;
    }
  }

  /** Runs {@code callback} on a connection for catalog queries, and translates its errors. */
  public final <T> @Nullable T queryMetadata(MetadataCallback<T> callback) {
    synchronized (catalogConnectionLock) {
      try {
        if (catalogConnection != null && !catalogConnection.isClosed()) {
          return callback.queryMetadata(catalogConnection);
        }
      } catch (SQLException e) {
        throw createServerError(e);
      }
    }
    try (ConnectionPool.ConnectionLease lease = pool.borrowConnection(false)) {
      try (CancellationToken.Scope _ =
          CancellationToken.registerCancelAction(() ->
              ConnectionWatchdog.runInBackground(
                  this, () -> TrackingSocketFactory.abortConnection(lease.connection)))) {
        return callback.queryMetadata(lease.connection);
      } finally {
        if (CancellationToken.isRequested()) {
          lease.markForEviction();
        } else if (!usesAutoCommit() && !lease.connection.isClosed()) {
          lease.connection.rollback();
        }
      }
    } catch (SQLException e) {
      throw createServerError(e);
    }
  }

  static boolean isTimeout(SQLException error) {
    return findCause(error, SocketTimeoutException.class) != null;
  }

  final SetwiseException createReadTimeoutError(SQLException error) {
    return new SetwiseException(
            SqlState.CONNECTION_FAILURE,
            "server " + getName() + " did not answer for " + options.readTimeout() + " s",
            error)
        .withHint("If the statement needs longer, raise the server's read_timeout.");
  }

  final SetwiseException createServerError(SQLException error) {
    if (CancellationToken.isRequested()) {
      return createCancelledError();
    } else if (isTimeout(error)) {
      return createReadTimeoutError(error);
    }
    SetwiseException translated = RaisedError.decodeError(translateError(error));
    String state = translated.sqlState();
    if (STALE_METADATA_STATES.contains(SqlState.fromCode(state))) {
      tableCache.invalidateAll();
      profiledAtNanos = System.nanoTime() - PROFILE_TTL_NANOS;
    }
    String connectionLostPrefix = state.startsWith("08") ? "the connection was lost: " : "";
    return new SetwiseException(
            state,
            "server " + getName() + ": " + connectionLostPrefix + translated.getMessage(),
            error)
        .withHint(
            SqlState.LOCK_NOT_AVAILABLE.hasCode(state)
                ? "Another transaction holds a lock. The server's lock_timeout sets the wait."
                : translated.getHint());
  }

  final SetwiseException createConnectError(SQLException error) {
    SetwiseException translated = translateError(error);
    Throwable unknownHost = findCause(error, UnknownHostException.class);
    String reason = translated.getMessage();
    if (unknownHost != null) {
      reason = "the host name cannot be resolved";
    } else if (isTimeout(error)) {
      reason = "no answer in " + options.connectTimeout() + " s";
    }
    String state =
        translated.sqlState().matches("(28|3D|42|53|57).*|58030")
            ? translated.sqlState()
            : SqlState.UNABLE_TO_CONNECT.getCode();
    return new SetwiseException(
            state, "cannot connect to server " + getName() + ": " + reason, error)
        .withHint(
            state.startsWith("28")
                ? "Check the server's user and password."
                : translated.getHint());
  }

  final SetwiseException createCancelledError() {
    return new SetwiseException(
        SqlState.QUERY_CANCELED, "the statement was cancelled at server " + getName());
  }

  private static @Nullable Throwable findCause(Throwable error, Class<?> type) {
    Throwable cause = error;
    while (cause != null && !type.isInstance(cause)) {
      cause = cause.getCause();
    }
    return cause;
  }
}
