package dev.setwise.adapters.postgresql;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;

/** Reads a range of a table's pages, through the TID range scan of version 14 and later. */
final class PageRanges {
  /**
   * Selects from {@code pg_class c} the page count, or 0 if the table cannot be read by {@code
   * ctid}; the number of workers of a parallel scan; and whether the server runs on the client's
   * host.
   */
  static final String SELECT_LIST =
      """
      CASE WHEN c.relkind IN ('r', 'm') AND NOT c.relhassubclass AND NOT c.relrowsecurity
          AND c.relam = (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap')
          AND current_setting('server_version_num')::int >= 140000
          AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
        THEN pg_catalog.pg_relation_size(c.oid) / current_setting('block_size')::int ELSE 0 END,
      current_setting('max_parallel_workers_per_gather')::int,
      pg_catalog.inet_client_addr() = pg_catalog.inet_server_addr()
      """;

  private static final long MIN_PAGE_COUNT = 1000;
  private static final long MAX_PAGE_NUMBER = 0xFFFF_FFFFL;

  private PageRanges() {}

  /**
   * Returns the traits for the first column of a table. {@code row} has {@link #SELECT_LIST} from
   * {@code columnIndex}.
   */
  static Map<String, String> readTraits(ResultSet row, int columnIndex) throws SQLException {
    long pageCount = row.getLong(columnIndex);
    int processCount = row.getInt(columnIndex + 1) + 1;
    if (row.getBoolean(columnIndex + 2)) {
      processCount = Math.min(processCount, Runtime.getRuntime().availableProcessors());
    }
    return pageCount < MIN_PAGE_COUNT
        ? Map.of()
        : Map.of(
            ColumnProfile.PAGE_COUNT, String.valueOf(pageCount),
            ColumnProfile.SCAN_PROCESS_COUNT, String.valueOf(processCount));
  }

  /**
   * Writes the range as a derived table. The call of pg_backend_pid is parallel restricted, which
   * keeps the server from choosing a parallel scan of all pages instead.
   */
  static String writePageRange(TableProfile table, long startPage, long endPage) {
    return "(SELECT * FROM %s WHERE ctid >= CASE WHEN pg_catalog.pg_backend_pid() <> 0 THEN '(%s,0)'::tid END AND ctid < '(%s,0)'::tid)"
        .formatted(table.reference(), startPage, Math.min(endPage, MAX_PAGE_NUMBER));
  }
}
