package dev.setwise.topology;

import dev.setwise.core.catalog.ViewSource;
import dev.setwise.core.sql.SourceDialect;
import java.time.ZoneId;
import java.util.Map;

/**
 * The settings of a context.
 *
 * @param params the default parameter values: Booleans, Longs, BigDecimals and Strings
 * @param dialect the dialect of SQL that does not set its own
 */
public record ContextSettings(
    ZoneId zone, Map<String, Object> params, SourceDialect dialect, ViewSource views) {
  /** Returns settings with PostgreSQL's dialect and no views. */
  public static ContextSettings of(ZoneId zone, Map<String, Object> params) {
    return new ContextSettings(zone, params, SourceDialect.POSTGRESQL, ViewSource.NONE);
  }
}
