package dev.setwise.core.catalog;

import com.google.common.base.Splitter;
import dev.setwise.core.function.ArrayTextCodec;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The definition of a table of {@code pg_catalog}.
 *
 * @param defaults the value of each column that a row omits, unless that is NULL
 */
record PgCatalogTable(TableProfile profile, Map<String, Object> defaults) {
  static final String SCHEMA = Catalog.PG_CATALOG;
  private static final String EMPTY_PREFIX = "empty ";

  /** The tables by name. They are loaded with this class, so other queries do not pay for them. */
  private static final Map<String, PgCatalogTable> TABLES = loadTables();

  static List<String> listTableNames() {
    return List.copyOf(TABLES.keySet());
  }

  static @Nullable PgCatalogTable findTable(String exactName) {
    return TABLES.get(exactName);
  }

  private static Map<String, PgCatalogTable> loadTables() {
    Map<String, PgCatalogTable> tables = new TreeMap<>();
    for (String entry : DefinitionFiles.readEntries(PgCatalogTable.class, "pg_catalog.txt")) {
      boolean isEmpty = entry.startsWith(EMPTY_PREFIX);
      List<String> words =
          Splitter.on(' ').splitToList(entry.substring(isEmpty ? EMPTY_PREFIX.length() : 0));
      tables.put(
          words.getFirst(), parseTable(words.getFirst(), words.subList(1, words.size()), isEmpty));
    }
    return tables;
  }

  private static PgCatalogTable parseTable(String name, List<String> columnTexts, boolean isEmpty) {
    List<ColumnProfile> columns = new ArrayList<>();
    Map<String, Object> defaults = new HashMap<>();
    for (String columnText : columnTexts) {
      String[] declarationAndDefault = columnText.split("=", 2);
      String[] nameAndType = declarationAndDefault[0].split(":", 2);
      DataType type = nameAndType.length == 1 ? DataType.TEXT : parseType(nameAndType[1]);
      columns.add(
          new ColumnProfile(
              nameAndType[0],
              type,
              true,
              nameAndType[0].startsWith("_"),
              0,
              0,
              type.estimateWidth(),
              Double.NaN,
              Double.NaN,
              Map.of()));
      if (declarationAndDefault.length == 2
          || type.kind().isNumber()
          || type.equals(DataType.BOOLEAN)) {
        String text = declarationAndDefault.length == 2 ? declarationAndDefault[1] : "0";
        defaults.put(nameAndType[0], ScalarValues.parseValue(text, type, ZoneOffset.UTC));
      }
    }
    return new PgCatalogTable(
        SystemSite.createProfile(SCHEMA, name, columns, isEmpty ? 0 : 100), defaults);
  }

  private static DataType parseType(String code) {
    return switch (code) {
      case "b" -> DataType.BOOLEAN;
      case "s" -> DataType.SMALLINT;
      case "i" -> DataType.INT;
      case "l" -> DataType.BIGINT;
      case "o" -> PgType.OID_TYPE;
      case "r" -> DataType.REAL;
      case "z" -> DataType.TIMESTAMPTZ;
      case "v" -> DataType.INTERVAL;
      case "S" -> ArrayTextCodec.getArrayType(DataType.SMALLINT);
      case "O" -> ArrayTextCodec.getArrayType(PgType.OID_TYPE);
      case "T" -> ArrayTextCodec.getArrayType(DataType.TEXT);
      case "V" -> PgType.INT2VECTOR_TYPE;
      default -> throw new IllegalArgumentException("unknown type code " + code);
    };
  }
}
