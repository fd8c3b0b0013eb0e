package dev.setwise.planner.parse;

import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.validate.SqlConformanceEnum;

/** Parses SQL text. Every error is a {@link SetwiseException} with its source position. */
public final class SqlTextParser {
  /**
   * The maximum depth of a returned parse tree. A chain such as a + b + c adds one level per term.
   */
  private static final int MAX_DEPTH = 1_200;

  /** The maximum size of SQL text: in bytes for a file, and in characters otherwise. */
  private static final int MAX_SIZE = 64 << 20;

  private SqlTextParser() {}

  /** Reads a file of SQL. */
  public static String readSql(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      return readSql(in, file.toString());
    } catch (IOException e) {
      throw IoErrors.translateException("read", file, e);
    }
  }

  /** Reads UTF-8 SQL text, up to {@code MAX_SIZE} bytes. */
  public static String readSql(InputStream in, String name) throws IOException {
    byte[] bytes = in.readNBytes(MAX_SIZE + 1);
    checkLength(bytes.length, name);
    try {
      return StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw new SetwiseException(SqlState.CHARACTER_NOT_IN_REPERTOIRE, name + " is not UTF-8", e);
    }
  }

  private static void checkLength(int length, String name) {
    if (length > MAX_SIZE) {
      throw new SetwiseException(
          SqlState.PROGRAM_LIMIT_EXCEEDED, name + " has more than 64 MB of SQL");
    }
  }

  /** Parses one statement, which may end in a semicolon. */
  public static SqlNode parseStatement(String sql, String fileName) {
    return parseStatement(sql, fileName, SourceDialect.POSTGRESQL);
  }

  public static SqlNode parseStatement(String sql, String fileName, SourceDialect dialect) {
    return parseSql(sql, fileName, dialect, false).get(0);
  }

  /** Parses statements separated by semicolons. In each, {@code ?} parameters count from 0. */
  public static List<SqlNode> parseScript(String sql, String fileName) {
    return parseScript(sql, fileName, SourceDialect.POSTGRESQL);
  }

  /** Parses statements in {@code dialect}, up to the first SET dialect. */
  public static List<SqlNode> parseScript(String sql, String fileName, SourceDialect dialect) {
    return parseSql(sql, fileName, dialect, true);
  }

  /**
   * Returns the source position of {@code pos} in {@code sql}. For a multi-line node, this covers
   * the first line.
   */
  public static SourcePosition getPosition(String sql, String fileName, SqlParserPos pos) {
    int line = Math.max(pos.getLineNum(), 1);
    int column = Math.max(pos.getColumnNum(), 1);
    String lineText = sql.lines().skip(line - 1).findFirst().orElse("");
    int endColumn = pos.getEndLineNum() == line ? pos.getEndColumnNum() : lineText.length();
    return new SourcePosition(
        fileName, line, column, Math.max(endColumn - column + 1, 1), lineText);
  }

  static OracleTokenManager createLexer(String sql, SourceDialect dialect) {
    // A buffer sized for the whole text never grows, so a long string is read in linear time.
    SimpleCharStream charStream =
        new SimpleCharStream(new StringReader(sql), 1, 1, sql.length() + 2);
    charStream.setTabSize(1);
    return new OracleTokenManager(charStream, dialect);
  }

  private static List<SqlNode> parseSql(
      String sql, String fileName, SourceDialect dialect, boolean isScript) {
    checkLength(sql.length(), fileName);
    OracleTokenManager lexer = createLexer(sql, dialect);
    SetwiseParser parser = new SetwiseParser(lexer);
    parser.setLexer(lexer);
    parser.setConformance(SqlConformanceEnum.LENIENT);
    try {
      try {
        List<SqlNode> statements =
            isScript ? List.copyOf(parser.SqlStmtList()) : List.of(parser.SqlStmtEof());
        checkTreeSize(statements, sql.length());
        return statements;
      } catch (ParseException e) {
        SyntaxError unsupported = UnsupportedSyntax.explainFailure(parser);
        throw unsupported != null
            ? unsupported
            : createUnexpectedTokenError(parser.getToken(0), parser.getToken(1));
      } catch (StackOverflowError e) {
        // This occurs only on a thread whose stack is much smaller than the default.
        throw new SyntaxError(
            SqlState.STATEMENT_TOO_COMPLEX,
            SqlNodeFactory.getTokenPosition(parser.getToken(0)),
            "the statement is nested too deeply: it exceeds the thread stack size (-Xss)");
      }
    } catch (SyntaxError e) {
      throw new SetwiseException(e.sqlState, String.valueOf(e.getMessage()))
          .withPosition(getPosition(sql, fileName, e.pos))
          .withHint(e.hint);
    }
  }

  private static SyntaxError createUnexpectedTokenError(Token previous, Token token) {
    if (token.kind == SetwiseParserConstants.EOF) {
      return new SyntaxError(
          new SqlParserPos(previous.endLine, previous.endColumn + 1),
          "syntax error at end of input");
    }
    String message =
        switch (token.kind) {
          case SetwiseParserConstants.QUOTE -> "this string has no closing quote";
          case SetwiseParserConstants.DOUBLE_QUOTE -> "this name is empty or has no closing quote";
          default ->
              // A string literal may be a password, so the message omits it.
              LiteralParser.isString(token.kind)
                  ? "syntax error at a string"
                  : "syntax error at \"%.60s\"".formatted(token.image);
        };
    return new SyntaxError(SqlNodeFactory.getTokenPosition(token), message);
  }

  /**
   * Rejects a tree that recursive code cannot traverse: one that is too deep, or much larger than
   * its text, as when simple CASE expressions, which repeat their operand in each branch, are
   * nested in their operands.
   */
  private static void checkTreeSize(List<SqlNode> statements, int sqlLength) {
    long remainingNodes = 1_000_000 + 10L * sqlLength;
    List<SqlNode> level = statements;
    for (int depth = 1; !level.isEmpty(); depth++) {
      List<SqlNode> nextLevel = new ArrayList<>();
      for (SqlNode node : level) {
        if (depth > MAX_DEPTH || --remainingNodes < nextLevel.size()) {
          throw new SyntaxError(
              SqlState.STATEMENT_TOO_COMPLEX,
              node.getParserPosition(),
              depth > MAX_DEPTH
                  ? "the statement has more than " + MAX_DEPTH + " operations in a chain"
                  : "the statement is too complex");
        }
        List<SqlNode> children =
            node instanceof SqlCall call
                ? call.getOperandList()
                : node instanceof SqlNodeList list ? list : List.of();
        for (SqlNode child : children) {
          if (child != null) {
            nextLevel.add(child);
          }
        }
      }
      level = nextLevel;
    }
  }
}
