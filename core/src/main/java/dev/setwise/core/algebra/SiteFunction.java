package dev.setwise.core.algebra;

import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A function, operator or cast that Setwise does not implement, resolved from a site's catalog.
 *
 * @param name the name in plans. It is qualified, so it never equals a name in the registry.
 * @param site the site that resolved it
 * @param template its SQL, with {@code {0}} for an argument, and an aggregate's {@code {distinct}},
 *     {@code {order}} and {@code {over}}
 * @param siteVersion the major version of {@code site}, which is the minimum for a portable
 *     function
 * @param canFail false for a search operator of an index, which is defined for all values
 */
public record SiteFunction(
    String name,
    String site,
    String template,
    Category category,
    int siteVersion,
    boolean canFail) {

  public SiteFunction(
      String name, String site, String template, Category category, int siteVersion) {
    this(name, site, template, category, siteVersion, true);
  }

  /** Determines where a function may run, and whether a plan may repeat its calls. */
  public enum Category {
    /** An immutable built-in, which has the same result at every site of its engine. */
    PORTABLE,
    /** A built-in that depends on the settings or types of its site. */
    BUILT_IN,
    /** An immutable or stable function of a logical schema. */
    USER_DEFINED,
    /** A function that may write. It runs once per row, in its site's write transaction. */
    VOLATILE
  }

  /**
   * Precedes each volatile call in SQL, so that a session neither repeats nor omits its statement.
   */
  public static final String VOLATILE_MARKER = "/* volatile */ ";

  private static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\{|\\w+})");

  /** Escapes {@code sql}, such as a quoted identifier, for inclusion in a template. */
  public static String escapeTemplate(String sql) {
    return sql.replace("{", "{{");
  }

  /** Expands {@code template}. {@code resolver} returns the SQL for each placeholder name. */
  public static String expandTemplate(String template, UnaryOperator<String> resolver) {
    return PLACEHOLDER
        .matcher(template)
        .replaceAll(match -> {
          String key = match.group(1);
          return Matcher.quoteReplacement(
              key.equals("{") ? key : resolver.apply(key.substring(0, key.length() - 1)));
        });
  }

  /** Returns this function with the schema of its name in the template, for display. */
  public SiteFunction withLogicalSchema() {
    String schema = name.replaceFirst("^(?:OPERATOR\\(|CAST AS )?([^.]*\\.).*", "$1");
    String sql =
        template.replaceFirst("\"[^\"]*\"\\.", Matcher.quoteReplacement(escapeTemplate(schema)));
    return new SiteFunction(name, site, sql, category, siteVersion, canFail);
  }

  public boolean isBuiltIn() {
    return category == Category.PORTABLE || category == Category.BUILT_IN;
  }

  public boolean isVolatile() {
    return category == Category.VOLATILE;
  }

  /** Returns why a step that calls this function runs at {@code executionSite}, for EXPLAIN. */
  public String describePinning(String executionSite) {
    return ("pinned to " + executionSite + ": " + name)
        + switch (category) {
          case PORTABLE -> " is implemented only by PostgreSQL";
          case BUILT_IN -> " is implemented only by PostgreSQL, and depends on this server";
          case USER_DEFINED -> " is defined at this server";
          case VOLATILE -> " is volatile, and runs once per row in this server's transaction";
        };
  }
}
