package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.type.DataType;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * Evaluates a chain of {@code ->} operators in one call. Its arguments are a document and each key
 * or index. A text result ends the chain with {@code ->>}.
 *
 * <p>A text document has the meaning of its cast to jsonb, but only the extracted value is
 * canonicalized.
 */
public final class JsonExtractor implements ExprEvaluator.FunctionImplementation {
  public static final String FUNCTION = "extract_json";

  private final boolean isText;
  private final boolean needsValidation;
  private final boolean isCanonical;
  private final boolean returnsText;

  JsonExtractor(Call call) {
    DataType documentType = call.getArgument(0).type();
    this.isText = documentType.kind().isText();
    this.needsValidation = isText && !JsonTypes.isNestedText(documentType);
    this.isCanonical = JsonTypes.isJsonb(documentType);
    this.returnsText = call.type().kind().isText();
  }

  @Override
  public @Nullable Object invokeWith(@Nullable Object[] values) {
    if (!(values[0] instanceof String document)) {
      return null;
    }
    @Nullable Object[] encoded = values.clone();
    for (int i = 1; i < encoded.length; i++) {
      encoded[i] =
          values[i] instanceof String text ? text.getBytes(StandardCharsets.UTF_8) : values[i];
    }
    @Nullable String[] result = {null};
    extractUtf8(
        new JsonScanner(document),
        encoded,
        (bytes, offset, length) ->
            result[0] = new String(bytes, offset, length, StandardCharsets.UTF_8));
    return result[0];
  }

  /**
   * Evaluates the chain on the document of {@code scanner}, which replaces {@code values[0]}. The
   * keys are in UTF-8. A result that is not NULL is passed to {@code consumer}.
   */
  public void extractUtf8(JsonScanner scanner, @Nullable Object[] values, Utf8Consumer consumer) {
    if (needsValidation) {
      scanner.validateDocument();
    }
    for (int i = 1; i < values.length; i++) {
      boolean isFound =
          values[i] instanceof byte[] key
              ? scanner.moveToMember(key, isCanonical)
              : (values[i] instanceof Long index && moveToElement(scanner, index));
      if (!isFound) {
        return;
      }
    }
    char first = scanner.peekToken();
    if (returnsText && first == 'n') {
      return;
    }
    if (returnsText && first == '"') {
      scanner.writeStringContent(consumer);
    } else if (isText) {
      consumer.acceptText(JsonbValues.canonicalizeJson(scanner.sliceValue()));
    } else {
      scanner.writeValue(consumer);
    }
  }

  private boolean moveToElement(JsonScanner scanner, long index) {
    char first = scanner.peekToken();
    // jsonb stores a top-level scalar as a one-element array.
    boolean isWrapped = (isText || isCanonical) && first != '{' && first != '[';
    return isWrapped ? index == 0 || index == -1 : scanner.moveToElement(index);
  }
}
