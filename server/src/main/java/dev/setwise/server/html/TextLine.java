package dev.setwise.server.html;

import dev.setwise.planner.text.DisplayFormatter;
import java.util.List;
import java.util.regex.Pattern;
import org.jline.utils.WCWidth;

/**
 * One line of a graph's text. It is in a monospace font, so its size is known without a browser.
 */
public record TextLine(String text, String cssClass) {
  static final double HEIGHT = 17;
  private static final double COLUMN_WIDTH = 7.25;

  /**
   * Splits {@code text} into lines of up to {@code maxLength} graphemes, because SVG does not wrap
   * text. A line ends after a space if it can, and otherwise after a separator in a name.
   */
  public static List<TextLine> wrapText(String text, int maxLength, String cssClass) {
    return Pattern.compile(
            "%1$s(?:$|(?<=[ ,]))|%1$s(?<=[._/])|%1$s".formatted("\\X{1," + maxLength + "}"))
        .matcher(DisplayFormatter.escapeControlCharacters(text))
        .results()
        .map(line -> new TextLine(line.group().strip(), cssClass))
        .toList();
  }

  /** Returns the width in pixels. The browser fits the text to it, whatever its font. */
  public double getWidth() {
    return COLUMN_WIDTH * text.codePoints().map(WCWidth::wcwidth).sum();
  }
}
