package dev.setwise.planner.runlog;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.dml.RowCodec;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The parameters of a run. The value of a secret parameter is never stored.
 *
 * @param values the values, which lack the secrets if they are read from the log
 * @param suppliedSecretNames the secret parameters whose values do not come from the context, and
 *     which a resumption must therefore supply again
 */
public record RunParameters(Map<String, Literal> values, List<String> suppliedSecretNames) {
  /** Returns {@code defaultValues} overridden by {@code suppliedValues}. */
  public static RunParameters of(
      Map<String, ? extends @Nullable Object> defaultValues,
      Map<String, ? extends @Nullable Object> suppliedValues) {
    Map<String, Literal> values = new LinkedHashMap<>();
    defaultValues.forEach((name, value) -> values.put(name, ScalarValues.toLiteral(value)));
    suppliedValues.forEach((name, value) -> values.put(name, ScalarValues.toLiteral(value)));
    return new RunParameters(
        values,
        suppliedValues.keySet().stream()
            .filter(name -> isSecret(name, values.get(name)))
            .sorted()
            .toList());
  }

  private static boolean isSecret(String name, @Nullable Literal value) {
    return Param.isSecretName(name)
        || (value != null && !LogRedactor.findPasswords(formatValue(value)).isEmpty());
  }

  private static String formatValue(Literal literal) {
    Object value = literal.value();
    DataType type = literal.type();
    return value == null ? "NULL" : ScalarValues.formatValue(value, type, ZoneOffset.UTC);
  }

  /** Returns the text of each secret value. */
  List<String> listSecretValues() {
    List<String> secrets = new ArrayList<>();
    values.forEach((name, value) -> {
      if (isSecret(name, value) && value.value() != null) {
        secrets.add(formatValue(value));
      }
    });
    return secrets;
  }

  /** Returns {@code name=value} for each parameter in name order, with secrets masked. */
  public List<String> formatAssignments() {
    Map<String, String> texts = new TreeMap<>();
    suppliedSecretNames.forEach(name -> texts.put(name, "***"));
    values.forEach(
        (name, value) -> texts.put(name, isSecret(name, value) ? "***" : formatValue(value)));
    return texts.entrySet().stream().map(text -> text.getKey() + "=" + text.getValue()).toList();
  }

  /** Encodes the values that are not secret, followed by {@link #suppliedSecretNames}. */
  byte[] toBytes() {
    Map<String, Literal> storedValues = new LinkedHashMap<>(values);
    storedValues.entrySet().removeIf(entry -> isSecret(entry.getKey(), entry.getValue()));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      RowCodec.writeValues(out, storedValues);
      RowCodec.writeTexts(out, suppliedSecretNames);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  static RunParameters fromBytes(byte[] bytes) {
    try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
      Map<String, Literal> values = RowCodec.readValues(in);
      // Format 1 ends after the values.
      return new RunParameters(values, in.available() == 0 ? List.of() : RowCodec.readTexts(in));
    } catch (IOException e) {
      throw IoErrors.translateException("read", "a run's parameters", e);
    }
  }
}
