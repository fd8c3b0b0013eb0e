package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.sql.SourceDialect;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/** The source text from which a statement was parsed, used to report source positions. */
public final class SqlSource {
  private final String file;
  private final String text;
  private volatile @Nullable List<String> lines;

  private final @Nullable SourceDialect dialect;
  private final @Nullable BiConsumer<SqlNode, Expr> expressionListener;

  /** The position that is reported for every node, or null for each node's own. */
  private final @Nullable SqlParserPos fixedPosition;

  /** Creates a source in the dialect of the context in which it is bound. */
  public SqlSource(String file, String text) {
    this(file, text, null, null, null);
  }

  private SqlSource(
      String file,
      String text,
      @Nullable SourceDialect dialect,
      @Nullable BiConsumer<SqlNode, Expr> expressionListener,
      @Nullable SqlParserPos fixedPosition) {
    this.file = file;
    this.text = text;
    this.dialect = dialect;
    this.expressionListener = expressionListener;
    this.fixedPosition = fixedPosition;
  }

  public SqlSource withDialect(SourceDialect newDialect) {
    return new SqlSource(file, text, newDialect, expressionListener, fixedPosition);
  }

  /** Returns a source whose {@code listener} receives each expression's node and bound value. */
  public SqlSource withExpressionListener(BiConsumer<SqlNode, Expr> listener) {
    return new SqlSource(file, text, dialect, listener, fixedPosition);
  }

  /** Returns the source of the PostgreSQL expression that replaces the node at {@code pos}. */
  public SqlSource toTemplateSource(SqlParserPos pos) {
    SqlSource source = new SqlSource(file, text, SourceDialect.POSTGRESQL, null, pos);
    source.lines = getLines();
    return source;
  }

  /** Returns the dialect, or null for that of the context. */
  public @Nullable SourceDialect getDialect() {
    return dialect;
  }

  @Nullable BiConsumer<SqlNode, Expr> getExpressionListener() {
    return expressionListener;
  }

  /**
   * Returns the source position of {@code pos}, truncated to its first line; null for a generated
   * node.
   */
  public @Nullable SourcePosition getPosition(SqlParserPos pos) {
    pos = Objects.requireNonNullElse(fixedPosition, pos);
    if (pos.getLineNum() < 1) {
      return null;
    }
    String line = getLine(pos.getLineNum());
    int endColumn = pos.getEndLineNum() == pos.getLineNum() ? pos.getEndColumnNum() : line.length();
    int length = Math.max(1, endColumn - pos.getColumnNum() + 1);
    return new SourcePosition(file, pos.getLineNum(), pos.getColumnNum(), length, line);
  }

  public String getText() {
    return text;
  }

  /** Returns the complete source text that {@code pos} spans. */
  public String getText(SqlParserPos pos) {
    pos = Objects.requireNonNullElse(fixedPosition, pos);
    StringJoiner joiner = new StringJoiner("\n");
    for (int lineNumber = pos.getLineNum(); lineNumber <= pos.getEndLineNum(); lineNumber++) {
      String line = getLine(lineNumber);
      int endIndex = lineNumber == pos.getEndLineNum() ? pos.getEndColumnNum() : line.length();
      endIndex = Math.min(endIndex, line.length());
      int startIndex = lineNumber == pos.getLineNum() ? pos.getColumnNum() - 1 : 0;
      joiner.add(line.substring(Math.max(0, Math.min(startIndex, endIndex)), endIndex));
    }
    return joiner.toString();
  }

  private List<String> getLines() {
    List<String> cachedLines = lines;
    if (cachedLines == null) {
      cachedLines = text.lines().toList();
      lines = cachedLines;
    }
    return cachedLines;
  }

  private String getLine(int lineNumber) {
    List<String> cachedLines = getLines();
    return lineNumber >= 1 && lineNumber <= cachedLines.size()
        ? cachedLines.get(lineNumber - 1)
        : "";
  }
}
