package dev.setwise.server.pgwire;

import com.google.common.primitives.Longs;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.Identifiers;
import dev.setwise.planner.parse.ScriptSplitter.StatementText;
import dev.setwise.planner.parse.SqlTokenizer.SqlToken;
import dev.setwise.planner.parse.SqlTokenizer.TokenType;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses the statements that concern a connection, and leaves all others to the planner. */
final class ClientCommandParser {
  private static final Set<String> DML_VERBS =
      Set.of("select", "insert", "update", "delete", "merge");

  private final StatementText statement;
  private final TokenCursor tokens;

  private ClientCommandParser(StatementText statement) {
    this.statement = statement;
    this.tokens = new TokenCursor(statement.sql());
  }

  static ClientCommand parseCommand(StatementText statement) {
    ClientCommandParser parser = new ClientCommandParser(statement);
    ClientCommand command = parser.parseStatement();
    if (!(command instanceof ClientCommand.Sql
        || command instanceof ClientCommand.Declare
        || parser.tokens.isAtEnd())) {
      throw parser.tokens.createSyntaxError();
    }
    return command;
  }

  private ClientCommand parseStatement() {
    SqlToken first = tokens.readToken();
    String verb = first.type == TokenType.WORD ? first.getValue() : "select";
    return switch (verb) {
      case "begin", "start" -> {
        tokens.acceptAny("work", "transaction");
        yield new ClientCommand.Begin(
            verb.equals("begin") ? "BEGIN" : "START TRANSACTION", parseTransactionModes(""));
      }
      case "commit", "end", "rollback", "abort" -> parseEndTransaction(verb);
      case "savepoint" -> new ClientCommand.Savepoint(tokens.readName());
      case "release" -> parseEndSavepoint(false);
      case "set" -> parseSet();
      case "reset" ->
          tokens.acceptAny("all")
              ? new ClientCommand.ResetAll()
              : createSet("RESET", parseSettingName(), null, false);
      case "show" -> new ClientCommand.Show(tokens.acceptAny("all") ? null : parseSettingName());
      case "discard" -> parseDiscard();
      case "deallocate" -> {
        tokens.acceptAny("prepare");
        yield new ClientCommand.Deallocate(parseNameOrAll());
      }
      case "declare" -> parseDeclare();
      case "fetch", "move" -> parseFetch(verb.equals("move"));
      case "close" -> new ClientCommand.CloseCursor(parseNameOrAll());
      case "unlisten" -> {
        tokens.readToken();
        yield new ClientCommand.NoOperation("UNLISTEN");
      }
      case "copy" -> parseCopy();
      case "values", "table" -> createSql("select");
      case "with" -> createSql(findMainVerb());
      case "create", "drop", "alter" -> createSql(verb + " " + findObjectType());
      default -> createSql(verb);
    };
  }

  private ClientCommand.Sql createSql(String tag) {
    return new ClientCommand.Sql(statement.sql(), statement.offset(), tag.toUpperCase(Locale.ROOT));
  }

  /** Returns the verb of the statement that follows the common table expressions. */
  private String findMainVerb() {
    for (int depth = 0; !tokens.isAtEnd(); ) {
      SqlToken token = tokens.readToken();
      depth += token.matchesText("(") ? 1 : token.matchesText(")") ? -1 : 0;
      if (depth == 0 && token.type == TokenType.WORD && DML_VERBS.contains(token.getValue())) {
        return token.getValue();
      }
    }
    return "select";
  }

  private String findObjectType() {
    while (tokens.acceptAny("or", "replace", "local", "temp", "temporary", "unique")) {
      // Modifiers are not part of a command tag.
    }
    return tokens.peekToken().type == TokenType.WORD ? tokens.readName() : "";
  }

  private @Nullable String parseNameOrAll() {
    return tokens.acceptAny("all") ? null : tokens.readName();
  }

  private ClientCommand parseEndTransaction(String verb) {
    tokens.acceptAny("work", "transaction");
    return verb.equals("rollback") && tokens.acceptAny("to")
        ? parseEndSavepoint(true)
        : new ClientCommand.EndTransaction(verb.equals("commit") || verb.equals("end"));
  }

  private ClientCommand parseEndSavepoint(boolean isRollback) {
    tokens.acceptAny("savepoint");
    return new ClientCommand.EndSavepoint(tokens.readName(), isRollback);
  }

  /** Returns the modes as settings, whose names start with {@code prefix}. */
  private Map<String, String> parseTransactionModes(String prefix) {
    Map<String, String> settings = new LinkedHashMap<>();
    while (!tokens.isAtEnd()) {
      if (tokens.acceptAny("isolation")) {
        tokens.expectSequence("level");
        String level = tokens.readName();
        settings.put(
            prefix + "transaction_isolation",
            level.equals("serializable") ? level : level + " " + tokens.readName());
      } else if (tokens.acceptAny("read")) {
        boolean isReadOnly = tokens.acceptAny("only");
        if (!isReadOnly) {
          tokens.expectSequence("write");
        }
        settings.put(prefix + "transaction_read_only", isReadOnly ? "on" : "off");
      } else {
        // DEFERRABLE affects only a serializable transaction.
        tokens.acceptAny("not");
        tokens.expectSequence("deferrable");
      }
      tokens.acceptAny(",");
    }
    return settings;
  }

  private ClientCommand parseSet() {
    boolean isLocal = tokens.acceptAny("local");
    boolean isSession = !isLocal && tokens.acceptAny("session");
    if (tokens.acceptAny("transaction")) {
      return new ClientCommand.SetSettings(
          "SET", new LinkedHashMap<>(parseTransactionModes("")), true);
    } else if (isSession && tokens.acceptAny("characteristics")) {
      tokens.expectSequence("as", "transaction");
      return new ClientCommand.SetSettings(
          "SET", new LinkedHashMap<>(parseTransactionModes("default_")), false);
    }
    String name = parseSettingName();
    if (name.equals("dialect")) {
      return createSql("set");
    }
    tokens.acceptAny("=", "to");
    if (tokens.acceptAny("default") || (name.equals("timezone") && tokens.acceptAny("local"))) {
      return createSet("SET", name, null, isLocal);
    }
    List<String> values = new ArrayList<>();
    do {
      String sign = tokens.acceptAny("-") ? "-" : "";
      String value = sign + tokens.readToken().getValue();
      values.add(name.equals("search_path") ? Identifiers.quoteUnlessLowerCase(value) : value);
    } while (tokens.acceptAny(","));
    return createSet("SET", name, String.join(", ", values), isLocal);
  }

  private static ClientCommand createSet(
      String tag, String name, @Nullable String value, boolean isLocal) {
    return new ClientCommand.SetSettings(tag, Collections.singletonMap(name, value), isLocal);
  }

  private String parseSettingName() {
    String name = tokens.readName();
    if (name.equals("time") && tokens.acceptAny("zone")) {
      return "timezone";
    } else if (name.equals("transaction") && tokens.acceptAny("isolation")) {
      tokens.expectSequence("level");
      return "transaction_isolation";
    } else if (name.equals("authorization")
        || (name.equals("session") && tokens.acceptAny("authorization"))) {
      return "session_authorization";
    }
    return switch (name) {
      case "names" -> "client_encoding";
      case "schema" -> "search_path";
      default -> tokens.acceptAny(".") ? name + "." + tokens.readName() : name;
    };
  }

  private ClientCommand parseDiscard() {
    for (String target : List.of("ALL", "PLANS", "SEQUENCES", "TEMP", "TEMPORARY")) {
      if (tokens.acceptAny(target)) {
        return new ClientCommand.Discard(target.equals("TEMPORARY") ? "TEMP" : target);
      }
    }
    throw tokens.createSyntaxError();
  }

  private ClientCommand parseDeclare() {
    String name = tokens.readName();
    boolean isBinary = tokens.acceptAny("binary");
    tokens.acceptAny("insensitive", "asensitive");
    tokens.acceptAny("no");
    tokens.acceptAny("scroll");
    tokens.expectSequence("cursor");
    boolean isHoldable = tokens.acceptAny("with");
    if (isHoldable || tokens.acceptAny("without")) {
      tokens.expectSequence("hold");
    }
    tokens.expectSequence("for");
    int start = tokens.peekToken().start;
    return new ClientCommand.Declare(
        name, isBinary, isHoldable, parseQuery(statement.sql().substring(start), start));
  }

  private ClientCommand.Sql parseQuery(String text, int start) {
    ClientCommandParser parser =
        new ClientCommandParser(new StatementText(text, statement.offset() + start, false));
    if (!parser.tokens.peekToken().matchesText("copy")
        && !parser.tokens.peekToken().matchesText("declare")
        && parser.parseStatement() instanceof ClientCommand.Sql query
        && DML_VERBS.contains(query.tag().toLowerCase(Locale.ROOT))) {
      return query;
    }
    throw new SetwiseException(SqlState.SYNTAX_ERROR, "DECLARE and COPY TO need a query");
  }

  private ClientCommand parseFetch(boolean isMove) {
    boolean isForward = tokens.acceptAny("next", "forward");
    String count =
        tokens.peekToken().type == TokenType.SYMBOL ? tokens.readToken().getValue() : "1";
    Long rowCount = tokens.acceptAny("all") ? Long.valueOf(Long.MAX_VALUE) : Longs.tryParse(count);
    if (rowCount == null
        || rowCount < 1
        || (!isForward
            && tokens.acceptAny("prior", "first", "last", "absolute", "relative", "backward"))) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "a cursor can only move forward, by a positive row count")
          .withHint("Close the cursor, and declare it again.");
    }
    tokens.acceptAny("from", "in");
    return new ClientCommand.Fetch(tokens.readName(), rowCount, isMove);
  }

  private ClientCommand parseCopy() {
    if (tokens.acceptAny("(")) {
      int start = tokens.peekToken().start;
      String text = tokens.readParenthesizedText();
      tokens.expectSequence("to");
      return acceptStream("stdout")
          ? new ClientCommand.CopyOut(
              parseQuery(text, start), CopyOptionsParser.parseOptions(tokens))
          : createSql("copy");
    }
    String table = tokens.readNameText();
    List<String> columns = new ArrayList<>();
    if (tokens.acceptAny("(")) {
      do {
        columns.add(tokens.readNameText());
      } while (tokens.acceptAny(","));
      tokens.expectSequence(")");
    }
    boolean isInput = tokens.acceptAny("from");
    if (!isInput) {
      tokens.expectSequence("to");
    }
    if (!acceptStream(isInput ? "stdin" : "stdout")) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "COPY of a table supports only FROM STDIN and TO STDOUT")
          .withHint("For a file on the client, use psql's \\copy.");
    }
    CopyOptions options = CopyOptionsParser.parseOptions(tokens);
    return isInput
        ? new ClientCommand.CopyIn(table, columns, options)
        : new ClientCommand.CopyOut(selectColumns(table, columns), options);
  }

  /** Consumes {@code stream}, unless it is the schema of a file, as in {@code stdout."x.csv"}. */
  private boolean acceptStream(String stream) {
    return tokens.acceptAny(stream) && !tokens.peekToken().matchesText(".");
  }

  static ClientCommand.Sql selectColumns(String table, List<String> columns) {
    return new ClientCommand.Sql(
        "SELECT " + (columns.isEmpty() ? "*" : String.join(", ", columns)) + " FROM " + table,
        -1,
        "SELECT");
  }
}
