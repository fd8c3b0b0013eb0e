package dev.setwise.spi;

import dev.setwise.core.sql.Dialect;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The capabilities of a site, as an immutable value that the planner reads without a connection.
 *
 * @param dialect the SQL dialect, or null for a directory, which supports only scans
 * @param tempTables whether the user may create temp tables
 */
public record SiteProfile(
    String name, @Nullable Dialect dialect, boolean readOnly, boolean tempTables, SiteCosts costs) {
  /** The name of the embedded engine, which executes the operators that no source database can. */
  public static final String STAGING = "staging";

  /**
   * An alias for the context's first PostgreSQL site, which runs what neither staging nor a query's
   * own sites can. It denotes staging if there is none.
   */
  public static final String LAST_RESORT = "$last_resort";

  public SiteProfile {
    dialect = dialect == null ? null : dialect.withSiteName(name);
  }

  /** Returns whether the site is a directory of files, which executes no SQL. */
  public boolean isFileSite() {
    return dialect == null;
  }

  /** Returns the dialect of a site that is not a {@linkplain #isFileSite file site}. */
  public Dialect requireDialect() {
    return Objects.requireNonNull(dialect, "a file site has no SQL dialect");
  }
}
