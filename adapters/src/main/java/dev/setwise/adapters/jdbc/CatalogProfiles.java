package dev.setwise.adapters.jdbc;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Creates column and table profiles from catalog metadata, without statistics. */
public final class CatalogProfiles {
  /** The trait that holds a column's type name in its server's syntax. */
  public static final String DECLARED_TYPE = "declared";

  /**
   * The trait of a column that may hold values outside its type, which other engines may read
   * differently.
   */
  public static final String IRREGULAR = "irregular";

  private CatalogProfiles() {}

  public static ColumnProfile createColumnProfile(
      String name, DataType type, boolean nullable, boolean hidden, Map<String, String> traits) {
    return new ColumnProfile(
        name,
        type,
        nullable,
        hidden,
        0,
        0,
        type.estimateWidth(),
        Double.NaN,
        Double.NaN,
        Map.copyOf(traits));
  }

  public static ColumnProfile withTrait(ColumnProfile column, String name, String value) {
    Map<String, String> traits = new HashMap<>(column.traits());
    traits.put(name, value);
    return new ColumnProfile(
        column.name(),
        column.type(),
        column.nullable(),
        column.hidden(),
        column.distinct(),
        column.nullShare(),
        column.width(),
        column.low(),
        column.high(),
        Map.copyOf(traits));
  }

  /**
   * Creates a table profile, with the trait {@link IndexPredicates#INDEXED} on the columns of
   * {@code indexes}.
   */
  public static TableProfile createTableProfile(
      JdbcSite site,
      String schema,
      String name,
      UnaryOperator<String> quote,
      Collection<ColumnProfile> columns,
      double rowCount,
      List<IndexProfile> indexes) {
    Set<String> indexedNames = new HashSet<>();
    indexes.forEach(index -> indexedNames.addAll(index.columns()));
    List<ColumnProfile> annotatedColumns = new ArrayList<>();
    for (ColumnProfile column : columns) {
      annotatedColumns.add(
          indexedNames.contains(column.name())
              ? withTrait(column, IndexPredicates.INDEXED, "")
              : column);
    }
    String reference = quote.apply(schema) + "." + quote.apply(name);
    return new TableProfile(
        site.getName(),
        schema,
        name,
        reference,
        annotatedColumns,
        rowCount,
        indexes,
        false,
        List.of());
  }
}
