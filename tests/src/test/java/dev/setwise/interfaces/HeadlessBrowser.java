package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Resources;
import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.options.ColorScheme;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One Chromium process with one tab. With {@code -Dsetwise.screenshots=true}, it saves each
 * inspected page in {@code target/screenshots}.
 */
final class HeadlessBrowser implements AutoCloseable {
  private static final List<Integer> VIEWPORT_WIDTHS = List.of(390, 1280);
  private static final Map<ColorScheme, String> BACKGROUND_COLORS =
      Map.of(ColorScheme.LIGHT, "rgb(255, 255, 255)", ColorScheme.DARK, "rgb(20, 24, 30)");

  private final String layoutCheckScript =
      Resources.toString(
          Resources.getResource(HeadlessBrowser.class, "find-layout-defects.js"),
          StandardCharsets.UTF_8);
  private final Playwright playwright =
      Playwright.create(
          new Playwright.CreateOptions()
              .setEnv(
                  Map.of(
                      "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD",
                      "1",
                      "PLAYWRIGHT_NODEJS_PATH",
                      findNode())));
  private final List<String> consoleErrors = new ArrayList<>();
  final Page page;

  HeadlessBrowser(String user, String password) throws IOException {
    page =
        playwright
            .chromium()
            .launch(
                new BrowserType.LaunchOptions()
                    .setExecutablePath(findChromium())
                    .setArgs(
                        List.of(
                            "--disable-gpu",
                            "--disable-quic",
                            "--no-first-run",
                            "--disable-background-networking",
                            "--disable-component-update",
                            "--disable-sync",
                            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")))
            .newPage(new Browser.NewPageOptions().setHttpCredentials(user, password));
    page.setDefaultTimeout(60_000);
    page.onConsoleMessage(message -> {
      if (message.text().contains("Content Security Policy")
          || message.text().startsWith("Error:")) {
        consoleErrors.add(message.text());
      }
    });
  }

  /**
   * Asserts that the current page has no active content and no layout defect, at phone and desktop
   * width, in light and dark. Returns its visible text.
   */
  String inspectPage(String name) {
    assertThat(page.locator("script, img, link, iframe, [onerror], [onload]").count())
        .as(name)
        .isZero();
    for (int width : VIEWPORT_WIDTHS) {
      page.setViewportSize(width, 900);
      for (ColorScheme scheme : List.of(ColorScheme.DARK, ColorScheme.LIGHT)) {
        String variant = (name + "-" + width + "-" + scheme).toLowerCase(Locale.ROOT);
        page.emulateMedia(new Page.EmulateMediaOptions().setColorScheme(scheme));
        if (Boolean.getBoolean("setwise.screenshots")) {
          page.screenshot(
              new Page.ScreenshotOptions()
                  .setFullPage(true)
                  .setPath(Path.of("target/screenshots", variant + ".png")));
        }
        assertThat((List<?>) page.evaluate(layoutCheckScript)).as(variant).isEmpty();
        assertThat(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            .as(variant)
            .isEqualTo(BACKGROUND_COLORS.get(scheme));
      }
    }
    assertThat(consoleErrors).as(name).isEmpty();
    return page.innerText("body");
  }

  /** Returns the text of each element that matches {@code selector}, with normalized spaces. */
  List<String> listTexts(String selector) {
    return page.locator(selector).allTextContents().stream()
        .map(text -> text.strip().replaceAll("\\s+", " "))
        .toList();
  }

  private static Path findChromium() {
    String configuredPath = System.getenv("SETWISE_TEST_CHROMIUM");
    return configuredPath != null
        ? Path.of(configuredPath)
        : findOnPath("chromium", "chromium-browser", "google-chrome")
            .orElseThrow(() ->
                new AssertionError(
                    "Chromium is not on the PATH: install it, or set SETWISE_TEST_CHROMIUM to its executable"));
  }

  private static String findNode() {
    return findOnPath("node")
        .orElseThrow(() -> new AssertionError("node is not on the PATH: install Node.js"))
        .toString();
  }

  private static Optional<Path> findOnPath(String... programNames) {
    return Stream.of(programNames)
        .flatMap(name ->
            Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
                .map(directory -> Path.of(directory, name)))
        .filter(Files::isExecutable)
        .findFirst();
  }

  @Override
  public void close() {
    playwright.close();
  }
}
