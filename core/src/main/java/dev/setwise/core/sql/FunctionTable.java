package dev.setwise.core.sql;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.type.DataType;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One engine's exact translation of each function, loaded from a text resource. A line has one or
 * more names, a signature, an arrow and a template. The first line that matches a call is used, and
 * a call that matches none is not pushed down. An indented line continues the previous one.
 *
 * <pre>
 * /(integer, positive) -&gt; integer  =&gt; ({0} DIV {1})
 * extract('year', date|timestamp)  =&gt; YEAR({1})
 * concat(text...)                  =&gt; concat({*})
 * min max(text)                    =&gt; {name}({0:order}){over}
 * </pre>
 *
 * <p>{@link SignaturePatterns} defines the signature syntax. A template may use an argument {@code
 * {0}} or all of them {@code {*}}, also in the forms {@code :equal}, {@code :order} and {@code
 * :scale}; the function's {@code {name}}; the result's {@code {type}}, {@code {precision}} and
 * {@code {scale}}; and an aggregate's {@code {distinct}}, {@code {order}} and {@code {over}}. Any
 * other placeholder or form is {@linkplain Dialect#expandPlaceholder expanded by the dialect}.
 *
 * <p>A template that repeats an argument does not match if that argument is volatile, or so long
 * that nested calls would make the text grow exponentially.
 */
public final class FunctionTable {
  /** The clauses of an aggregate or window call, each empty or ready to insert. */
  public record Clauses(String distinct, String order, String over) {
    public static final Clauses NONE = new Clauses("", "", "");

    /** Expands the template of {@code function} with these clauses and each argument's SQL. */
    public String expandTemplate(SiteFunction function, IntFunction<String> argumentWriter) {
      return (function.isVolatile() ? SiteFunction.VOLATILE_MARKER : "")
          + SiteFunction.expandTemplate(
              function.template(),
              key ->
                  switch (key) {
                    case "distinct" -> distinct;
                    case "order" -> order;
                    case "over" -> over;
                    default -> argumentWriter.apply(Integer.parseInt(key));
                  });
    }
  }

  private static final int MAX_REPEATED_LENGTH = 2000;
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\d|\\*|[a-z]\\w*)(?::(\\w+))?}");
  private static final Pattern SIGNATURE =
      Pattern.compile("\\(((?:`[^`]*`|[^)`])*?)(\\.\\.\\.)?\\) (?:-> (\\S+) )?=> (.*)");
  private static final Pattern PARAMETER = Pattern.compile("(?:`[^`]*`|'[^']*'|[^, ])+");

  /** A variadic entry repeats its last pattern. */
  private record Entry(List<String> patterns, boolean variadic, String result, String template) {}

  private final Map<String, List<String>> lines = new HashMap<>();
  private final Map<String, List<Entry>> entryCache = new ConcurrentHashMap<>();

  private FunctionTable(String text) {
    for (String line : text.replace("\r", "").replace("\n  ", " ").split("\n", -1)) {
      if (!line.isBlank() && !line.startsWith("# ")) {
        int parenthesisOffset = line.indexOf('(');
        String names = line.substring(0, parenthesisOffset);
        for (String name : names.equals("= any") ? new String[] {names} : names.split(" ", -1)) {
          lines.putIfAbsent(name, new ArrayList<>());
          lines.get(name).add(line.substring(parenthesisOffset));
        }
      }
    }
  }

  /** Loads {@code resource} from the package of {@code owner}. */
  public static FunctionTable loadResource(Class<?> owner, String resource) {
    try (InputStream input =
        Objects.requireNonNull(owner.getResourceAsStream(resource), resource)) {
      return new FunctionTable(new String(input.readAllBytes(), StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the names of the functions that have an entry. */
  public Set<String> getFunctionNames() {
    return Set.copyOf(lines.keySet());
  }

  private List<Entry> parseEntries(String name) {
    List<Entry> entries = new ArrayList<>();
    for (String line : lines.getOrDefault(name, List.of())) {
      Matcher signatureMatcher = SIGNATURE.matcher(line);
      if (!signatureMatcher.matches()) {
        throw new IllegalStateException("invalid function table entry: " + name + line);
      }
      List<String> patterns = new ArrayList<>();
      for (Matcher pattern = PARAMETER.matcher(signatureMatcher.group(1)); pattern.find(); ) {
        patterns.add(pattern.group());
      }
      String result = signatureMatcher.group(3) == null ? "any" : signatureMatcher.group(3);
      entries.add(
          new Entry(
              patterns, signatureMatcher.group(2) != null, result, signatureMatcher.group(4)));
    }
    return entries;
  }

  String renderCall(
      Dialect dialect, String name, List<SqlFragment> args, DataType type, Clauses clauses) {
    for (Entry entry : entryCache.computeIfAbsent(name, this::parseEntries)) {
      if (matchesSignature(entry, args, type) && supportsClauses(entry.template(), clauses)) {
        String sql =
            new TemplateExpander(dialect, name, args, type, clauses)
                .expandTemplate(entry.template());
        if (sql != null) {
          return sql;
        }
      }
    }
    String types = SqlFragment.joinWithCommas(args, arg -> arg.getType().toString());
    throw new Inexact(
        name.equals(Call.CAST)
            ? "the cast from " + types + " to " + type
            : name + "(" + types + ")");
  }

  private static boolean supportsClauses(String template, Clauses clauses) {
    return (clauses.distinct().isEmpty() || template.contains("{distinct}"))
        && (clauses.order().isEmpty() || template.contains("{order}"))
        && (clauses.over().isEmpty() || template.contains("{over}"));
  }

  private static boolean matchesSignature(Entry entry, List<SqlFragment> args, DataType result) {
    int count = entry.patterns().size();
    if (entry.variadic() ? args.size() < count : args.size() != count) {
      return false;
    }
    for (int i = 0; i < args.size(); i++) {
      if (!SignaturePatterns.matchesPattern(
          entry.patterns().get(Math.min(i, count - 1)), args.get(i).expr())) {
        return false;
      }
    }
    return SignaturePatterns.matchesPattern(entry.result(), new Column("result", result));
  }

  private record TemplateExpander(
      Dialect dialect, String name, List<SqlFragment> args, DataType type, Clauses clauses) {
    /** Returns the SQL, or null if {@code template} does not apply to the arguments. */
    @Nullable String expandTemplate(String template) {
      int[] useCounts = new int[args.size()];
      StringBuilder sql = new StringBuilder();
      int offset = 0;
      for (Matcher placeholder = PLACEHOLDER.matcher(template);
          placeholder.find();
          offset = placeholder.end()) {
        String key = placeholder.group(1);
        String form = placeholder.group(2);
        sql.append(template, offset, placeholder.start());
        int index = Character.digit(key.charAt(0), 10);
        for (int i = 0; i < useCounts.length; i++) {
          boolean used = i == index || key.equals("*") || key.equals("else");
          if (used && !"scale".equals(form) && ++useCounts[i] == 2 && !isRepeatable(args.get(i))) {
            return null;
          }
        }
        try {
          sql.append(
              index >= 0
                  ? expandArgument(args.get(index), form)
                  : expandNamedPlaceholder(key, form));
        } catch (Inexact e) {
          return null;
        }
      }
      return sql.append(template, offset, template.length()).toString();
    }

    private static boolean isRepeatable(SqlFragment arg) {
      return !(arg.expr() instanceof Call)
          || (arg.sql().length() <= MAX_REPEATED_LENGTH && !ExprProperties.isVolatile(arg.expr()));
    }

    private String expandArgument(SqlFragment arg, @Nullable String form) {
      return switch (form == null ? "" : form) {
        case "" -> arg.sql();
        case "equal" -> dialect.writeEqualityKey(arg);
        case "order" -> dialect.writeOrderKey(arg);
        case "scale" -> Integer.toString(arg.getType().scale());
        default -> expandDialectPlaceholder(String.valueOf(form), List.of(arg));
      };
    }

    private String expandNamedPlaceholder(String key, @Nullable String form) {
      return switch (key) {
        case "*" -> SqlFragment.joinWithCommas(args, arg -> expandArgument(arg, form));
        case "name" -> name;
        case "type" -> dialect.getTypeName(type);
        case "precision" -> Integer.toString(type.precision());
        case "scale" -> Integer.toString(type.scale());
        case "distinct" -> clauses.distinct();
        case "order" -> clauses.order();
        case "over" -> clauses.over();
        default -> expandDialectPlaceholder(key, args);
      };
    }

    private String expandDialectPlaceholder(String key, List<SqlFragment> operands) {
      List<Expr> exprs = new ArrayList<>();
      for (SqlFragment arg : args) {
        exprs.add(arg.expr());
      }
      return dialect.expandPlaceholder(key, new Call(name, exprs, type), operands);
    }
  }
}
