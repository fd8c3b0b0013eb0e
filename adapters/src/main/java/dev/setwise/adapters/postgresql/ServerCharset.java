package dev.setwise.adapters.postgresql;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.RowBatch;
import dev.setwise.spi.SetwiseException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Encoding;

/**
 * The character set of a database's encoding. Sending an unencodable character aborts the
 * transaction, so such a value is rejected beforehand, while a fallback plan can still use that
 * transaction.
 */
final class ServerCharset {
  private static final Set<String> ENCODING_DEPENDENT_FUNCTIONS =
      Set.of("octet_length", "md5", "sha256", "ascii", "chr");
  private static final Set<String> BYTE_SAFE_FUNCTIONS =
      Set.of(Call.CAST, "||", "concat", "concat_ws", "starts_with", "replace", "split_part");

  /** The PostgreSQL name of the encoding. */
  final String encodingName;

  /** The Java character set, or null if the encoding accepts any text. */
  private final @Nullable Charset charset;

  ServerCharset(String encodingName) {
    this.encodingName = encodingName;
    this.charset =
        encodingName.equals("UTF8") || encodingName.equals("SQL_ASCII")
            ? null
            : Charset.forName(
                encodingName.startsWith("WIN")
                    ? "cp" + encodingName.substring(3)
                    : Encoding.getDatabaseEncoding(encodingName).name());
  }

  boolean isUnencodable(@Nullable Object value) {
    return charset != null
        && (value instanceof List<?> values
            ? values.stream().anyMatch(this::isUnencodable)
            : value instanceof String text && !charset.newEncoder().canEncode(text));
  }

  boolean hasUnencodableValue(RowBatch batch) {
    for (int i = 0; charset != null && i < batch.getColumnCount(); i++) {
      for (int row = 0; !batch.getColumn(i).isPacked() && row < batch.getRowCount(); row++) {
        if (isUnencodable(batch.getColumn(i).getObject(row))) {
          return true;
        }
      }
    }
    return false;
  }

  /** Returns the text of {@code sql} with its bind values inlined. */
  String renderSql(SiteSql sql) {
    return renderSql(sql, PostgresLiteralFormatter::formatBindValue);
  }

  /** Returns the text of {@code sql}, in which {@code bindWriter} writes each bind value. */
  String renderSql(SiteSql sql, Function<SiteSql.Bind, String> bindWriter) {
    return sql.toSql(bind -> {
      if (isUnencodable(bind.value())) {
        throw createEncodingError();
      }
      return bindWriter.apply(bind);
    });
  }

  SetwiseException createEncodingError() {
    return new SetwiseException(
        SqlState.UNTRANSLATABLE_CHARACTER,
        "a value has a character that the database's encoding " + encodingName + " lacks",
        new Inexact("this text"));
  }

  /**
   * Returns whether the encoding changes the result of {@code call}. In SQL_ASCII each byte counts
   * as a character.
   */
  boolean affectsResult(Call call) {
    if (encodingName.equals("UTF8")) {
      return false;
    }
    boolean truncates = call.type().kind().isText() && call.type().precision() > 0;
    return ENCODING_DEPENDENT_FUNCTIONS.contains(call.name())
        || (encodingName.equals("SQL_ASCII")
            && call.args().stream().anyMatch(arg -> arg.type().kind().isText())
            && (truncates || !BYTE_SAFE_FUNCTIONS.contains(call.name())));
  }
}
