package dev.setwise.server.html;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.eclipse.elk.core.options.Direction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GraphBuilderTest {
  private static GraphBuilder.Graph layOutCycle(int nodeCount) {
    GraphBuilder builder = new GraphBuilder(Direction.RIGHT);
    for (int i = 0; i < nodeCount; i++) {
      builder.addNode("n" + i, "", TextLine.wrapText("warehouse.table_" + i, 24, ""));
    }
    for (int i = 0; i < nodeCount; i++) {
      builder.addEdge("n" + i, "n" + (i + 1) % nodeCount, "", List.of());
    }
    return builder.layOutGraph();
  }

  @Test
  void rotatesGraphThatIsTooWide() {
    assertThat(layOutCycle(3)).matches(graph -> graph.width() > graph.height());
    assertThat(layOutCycle(30)).matches(graph -> graph.width() < 400);
  }

  @Test
  void declinesGraphAboveElementLimit() {
    assertThat(layOutCycle(501)).isNull();
  }

  @ParameterizedTest
  @CsvSource({
    "a.b c.d, a.b|c.d",
    "ab.cd_ef, ab.|cd_ef",
    "abcdefg, abcde|fg",
    "😀😀😀😀😀😀, 😀😀😀😀😀|😀"
  })
  void wrapsTextAtSpacesThenSeparatorsThenGraphemes(String text, String expectedLines) {
    assertThat(TextLine.wrapText(text, 5, ""))
        .map(TextLine::text)
        .containsExactly(expectedLines.split("\\|"));
  }
}
