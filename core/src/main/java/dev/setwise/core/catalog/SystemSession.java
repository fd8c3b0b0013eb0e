package dev.setwise.core.catalog;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SiteSession;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A read-only session of {@link SystemSite}. */
final class SystemSession implements SiteSession {
  private final Catalog catalog;
  private final CancellationToken cancellation = new CancellationToken();

  SystemSession(Catalog catalog) {
    this.catalog = catalog;
  }

  @Override
  public RowStream scanTable(TableProfile table, List<ColumnProfile> columns) {
    List<DataType> types = columns.stream().map(ColumnProfile::type).toList();
    List<RowBatch> batches = new ArrayList<>();
    Consumer<Function<String, @Nullable Object>> appendRow =
        row -> {
          if (batches.isEmpty() || batches.getLast().isFull()) {
            batches.add(new RowBatch(types));
          }
          batches
              .getLast()
              .appendRow(
                  columns.stream()
                      .<@Nullable Object>map(column -> row.apply(column.name()))
                      .toList());
        };
    try (CancellationToken.Scope _ = cancellation.bindToThread()) {
      if (table.schema().equals(PgCatalogTable.SCHEMA)) {
        new PgCatalogReader(catalog, table, appendRow).readRows();
      } else {
        new SystemTableReader(catalog, table, row -> appendRow.accept(row::get)).readRows();
      }
    }
    return RowStream.of(batches);
  }

  @Override
  public RowStream streamQuery(SiteSql sql) {
    throw createScanOnlyError();
  }

  @Override
  public long executeSql(SiteSql sql) {
    throw createScanOnlyError();
  }

  @Override
  public TableProfile createWorkTable(List<DataType> types) {
    throw createScanOnlyError();
  }

  @Override
  public long loadRows(TableProfile table, List<ColumnProfile> columns, RowStream rows) {
    throw createScanOnlyError();
  }

  private static UnsupportedOperationException createScanOnlyError() {
    return new UnsupportedOperationException(
        "site " + Catalog.SYSTEM_SITE + " supports only scans");
  }

  @Override
  public void commitTransaction() {}

  @Override
  public void cancelExecution() {
    cancellation.requestCancellation();
  }

  @Override
  public void close() {}
}
