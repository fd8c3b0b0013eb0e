package dev.setwise.planner.bind;

import dev.setwise.core.catalog.Catalog;
import dev.setwise.core.error.Notice;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.Site;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A stored table that a query reads, with its metadata at bind time.
 *
 * @param logicalSchema the schema name used in SQL
 * @param name the name by which the table was looked up at the site
 * @param view the view that the name denotes, or null. Only the names of such a reference are
 *     meaningful, and it is never among a statement's tables.
 */
public record TableReference(
    String logicalSchema,
    Site site,
    String physicalSchema,
    String name,
    TableProfile table,
    @Nullable View view) {
  public TableReference(
      String logicalSchema, Site site, String physicalSchema, String name, TableProfile table) {
    this(logicalSchema, site, physicalSchema, name, table, null);
  }

  static TableReference ofView(View view, Catalog catalog) {
    TableProfile noColumns =
        TableProfile.ofWorkTable(Catalog.SYSTEM_SITE, view.name(), "", List.of());
    return new TableReference(
        view.schema(), catalog.getSystemSite(), "", view.name(), noColumns, view);
  }

  /** Returns whether a plan built for this table's metadata is still valid. */
  @SuppressWarnings(
      "ReferenceEquality") // A site returns the same instance until the metadata is stale.
  public boolean isCurrent() {
    return site.findTable(physicalSchema, name) == table;
  }

  /** Returns the distinct warnings about the tables of a statement. */
  public static List<Notice> collectNotices(List<TableReference> tables) {
    Set<Notice> notices = new LinkedHashSet<>();
    for (TableReference reference : tables) {
      notices.addAll(reference.site.getNotices(reference.table));
    }
    return List.copyOf(notices);
  }

  /** Returns the qualified logical name, such as {@code shop.books}. */
  public String getQualifiedName() {
    return view != null ? view.getQualifiedName() : logicalSchema + "." + name;
  }
}
