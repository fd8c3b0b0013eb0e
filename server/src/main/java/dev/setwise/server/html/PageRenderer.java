package dev.setwise.server.html;

import dev.setwise.planner.text.DisplayFormatter;
import freemarker.template.Configuration;
import freemarker.template.DefaultObjectWrapper;
import freemarker.template.TemplateException;
import freemarker.template.TemplateExceptionHandler;
import freemarker.template.TemplateModelException;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Renders a FreeMarker template inside {@code layout.ftlh}. Templates escape every value as HTML.
 * Each sees the macros of {@code components.ftlh} as {@code ui}, and {@link DisplayFormatter} as
 * {@code format}.
 */
public final class PageRenderer {
  private static final Configuration CONFIGURATION = createConfiguration();

  private PageRenderer() {}

  /**
   * Renders a self-contained page.
   *
   * @param template the content's template, relative to the resource directory {@code
   *     dev/setwise/server}
   * @param model the template's variables; a record among them must be public
   */
  public static String renderPage(
      String title, String template, Map<String, ? extends @Nullable Object> model) {
    Map<String, @Nullable Object> variables = new HashMap<>(model);
    variables.put("title", title);
    variables.put("contentTemplate", "/" + template);
    StringWriter page = new StringWriter();
    try {
      CONFIGURATION.getTemplate("html/layout.ftlh").process(variables, page);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (TemplateException e) {
      throw new IllegalStateException("cannot render template " + template, e);
    }
    return page.toString();
  }

  private static Configuration createConfiguration() {
    Configuration configuration = new Configuration(Configuration.VERSION_2_3_35);
    configuration.setClassForTemplateLoading(PageRenderer.class, "/dev/setwise/server");
    configuration.setDefaultEncoding("UTF-8");
    configuration.setOutputEncoding("UTF-8");
    configuration.setLocale(Locale.ROOT);
    configuration.setLocalizedLookup(false);
    configuration.setNumberFormat("0.##");
    configuration.setTemplateUpdateDelayMilliseconds(Long.MAX_VALUE);
    configuration.setTemplateExceptionHandler(TemplateExceptionHandler.RETHROW_HANDLER);
    configuration.setLogTemplateExceptions(false);
    configuration.setFallbackOnNullLoopVariable(false);
    configuration.addAutoImport("ui", "/html/components.ftlh");
    try {
      configuration.setSharedVariable(
          "format",
          ((DefaultObjectWrapper) configuration.getObjectWrapper())
              .getStaticModels()
              .get(DisplayFormatter.class.getName()));
    } catch (TemplateModelException e) {
      throw new IllegalStateException(e);
    }
    return configuration;
  }
}
