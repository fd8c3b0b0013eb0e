package dev.setwise.core.sql;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The bind parameters of a statement under construction. Each gets a marker that may be copied or
 * moved freely, because markers become {@code ?} only when the statement is built.
 */
public final class BindParameters {
  /** No identifier or literal contains this character. */
  private static final String MARKER_DELIMITER = "\0";

  private final List<SiteSql.Bind> values = new ArrayList<>();

  public String addValue(DataType type, @Nullable Object value) {
    return addMarker(new SiteSql.Bind(type, value, false));
  }

  /** Adds the value of {@code expr}, which is a parameter or a row-independent expression. */
  String addResult(Expr expr, @Nullable Object value) {
    return addMarker(
        new SiteSql.Bind(expr.type(), value, false, expr instanceof Param param ? param : null));
  }

  public String addArray(DataType element, List<@Nullable Object> items) {
    return addMarker(new SiteSql.Bind(element, items, true));
  }

  private String addMarker(SiteSql.Bind bind) {
    values.add(bind);
    return MARKER_DELIMITER + (values.size() - 1) + MARKER_DELIMITER;
  }

  public SiteSql buildStatement(String text, List<Column> outputs) {
    String[] segments = text.split(MARKER_DELIMITER, -1);
    List<String> parts = new ArrayList<>();
    List<SiteSql.Bind> orderedBinds = new ArrayList<>();
    for (int i = 0; i < segments.length; i++) {
      if (i % 2 == 0) {
        parts.add(segments[i]);
      } else {
        orderedBinds.add(values.get(Integer.parseInt(segments[i])));
      }
    }
    return new SiteSql(parts, orderedBinds, outputs, 0);
  }
}
