package dev.setwise.server.html;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PageRendererTest {
  public record TableRow(String name, long rowCount) {}

  private final String page =
      PageRenderer.renderPage(
          "</title>",
          "html/sample.ftlh",
          Map.of("context", "a&b", "tables", List.of(new TableRow("<b>\"${1 + 1}", 1234567))));

  @Test
  void escapesTitleAndSetsContentSecurityPolicy() {
    assertThat(page)
        .contains(
            "<title>&lt;/title&gt; - Setwise</title>",
            "<h1>&lt;/title&gt;</h1>",
            "default-src 'none'");
  }

  @Test
  void escapesValuesOnceAndEncodesUrlParameters() {
    assertThat(page)
        .contains(
            "<a href=\"/table?context=a%26b&amp;table=%3Cb%3E%22%24%7B1%20%2B%201%7D&amp;id=1234567\">"
                + "&lt;b&gt;&quot;${1 + 1}</a>");
  }

  @Test
  void labelsCellsAndFormatsNumbers() {
    assertThat(page)
        .contains("<td data-label=\"Rows\" class=\"number\">1,234,567</td>", "width:12.5%");
  }
}
