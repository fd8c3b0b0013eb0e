package dev.setwise.server.pgwire;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.nio.ByteBuffer;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A prepared statement.
 *
 * @param parameterOids the type of each parameter, as the client declared it or as it is inferred
 * @param declaredTypes the types that the client declared, by parameter name
 * @param columns the result's columns; null if the statement returns no rows
 */
record ParsedStatement(
    String sourceText,
    ClientCommand command,
    List<Integer> parameterOids,
    Map<String, DataType> declaredTypes,
    boolean usesBackendPid,
    @Nullable ResultColumns columns) {
  /** Reads the parameter values of a Bind message. */
  Map<String, Literal> readParameters(FrontendMessage message, ZoneId zone) {
    List<Boolean> formats = message.readFormats();
    int count = message.readUnsignedShort();
    if (count != parameterOids.size()) {
      throw new SetwiseException(
          SqlState.PROTOCOL_VIOLATION,
          "bind message supplies "
              + count
              + " parameters, but the statement requires "
              + parameterOids.size());
    }
    ResultColumns.checkFormatCount(formats, count, "parameters");
    Map<String, Literal> values = new HashMap<>();
    for (int i = 0; i < count; i++) {
      String name = Integer.toString(i + 1);
      DataType type = declaredTypes.getOrDefault(name, DataType.UNKNOWN);
      try {
        ByteBuffer bytes = message.readValue();
        if (bytes == null) {
          values.put(name, Literal.ofNull(type));
        } else {
          String text =
              ResultColumns.isBinary(formats, i)
                  ? ValueDecoder.convertBinaryToText(bytes, parameterOids.get(i), zone)
                  : ValueDecoder.decodeText(bytes);
          values.put(name, new Literal(type, ScalarValues.parseValue(text, type, zone)));
        }
      } catch (SetwiseException e) {
        throw new SetwiseException(e.sqlState(), "parameter $" + name + ": " + e.getMessage(), e)
            .withHint(e.getHint());
      }
    }
    return values;
  }
}
