package dev.setwise.core.function;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;

class JsonScannerTest {
  /** Parts of keys and strings that resemble the structure of a document. */
  private static final List<String> FRAGMENTS =
      List.of(
          "a", "a", "a", "b", "", "\"", "\\", ":", ": ", ", ", " ", "{", "}", "]", "é", "\n", "~",
          "1");

  private final Random random = new Random(1);

  @Test
  void findsSameMemberOfCanonicalTextAsParser() {
    JsonScanner scanner = new JsonScanner();
    for (int i = 0; i < 5000; i++) {
      String document = JsonbValues.canonicalizeJson(generateContainer(true, 0));
      List<JsonScanner.Member> members = JsonScanner.listMembers(document);
      String key =
          members.isEmpty() || random.nextBoolean()
              ? generateText()
              : members.get(random.nextInt(members.size())).key();
      byte[] bytes = document.getBytes(StandardCharsets.UTF_8);
      System.arraycopy(bytes, 0, scanner.allocateDocument(bytes.length), 0, bytes.length);
      boolean isFound = scanner.moveToMember(key.getBytes(StandardCharsets.UTF_8), true);
      assertThat(isFound ? List.of(scanner.sliceValue()) : List.of())
          .as("key %s of %s", key, document)
          .isEqualTo(
              members.stream()
                  .filter(member -> member.key().equals(key))
                  .map(JsonScanner.Member::json)
                  .toList());
    }
  }

  private String generateText() {
    StringBuilder text = new StringBuilder();
    for (int remaining = random.nextInt(4); remaining > 0; remaining--) {
      text.append(FRAGMENTS.get(random.nextInt(FRAGMENTS.size())));
    }
    return text.toString();
  }

  private String generateString() {
    StringBuilder json = new StringBuilder();
    JsonbValues.appendString(json, generateText());
    return json.toString();
  }

  private String generateContainer(boolean isObject, int depth) {
    StringJoiner json = new StringJoiner(",", isObject ? "{" : "[", isObject ? "}" : "]");
    for (int remaining = random.nextInt(6); remaining > 0; remaining--) {
      String value =
          switch (random.nextInt(depth < 2 ? 6 : 4)) {
            case 0 -> "1";
            case 4 -> generateContainer(true, depth + 1);
            case 5 -> generateContainer(false, depth + 1);
            default -> generateString();
          };
      json.add(isObject ? generateString() + ":" + value : value);
    }
    return json.toString();
  }
}
