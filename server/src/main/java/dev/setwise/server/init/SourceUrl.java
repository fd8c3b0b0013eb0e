package dev.setwise.server.init;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A database URL, with its credentials separated from it. */
public record SourceUrl(String url, @Nullable String user, @Nullable String password) {
  /** The credentials before a URL's host, or before the @ of Oracle's URL. */
  private static final Pattern USER_INFO =
      Pattern.compile("(?<=://|:thin:)([^:/?;@]+)(?:[:/]([^?;]*))?@");

  private static final Pattern CREDENTIAL_PARAMETER =
      Pattern.compile("(?i)(?<=[?&])(user|password)=([^&]*)&?|;(user|password)=([^;]*)");

  public static SourceUrl parseUrl(String text) {
    Map<String, String> credentials = new HashMap<>();
    String url = text;
    Matcher userInfo = USER_INFO.matcher(text);
    if (userInfo.find()) {
      boolean isOracle = text.startsWith("jdbc:oracle:");
      credentials.put(
          "user", isOracle ? userInfo.group(1) : decodeText(userInfo.group(1).replace("+", "%2B")));
      if (userInfo.group(2) != null) {
        credentials.put(
            "password",
            isOracle ? userInfo.group(2) : decodeText(userInfo.group(2).replace("+", "%2B")));
      }
      url = userInfo.replaceFirst(isOracle ? "@" : "");
    }
    // Only PostgreSQL's driver decodes its parameters.
    boolean isEncoded = text.matches("(?s)(jdbc:)?postgres.*");
    url =
        CREDENTIAL_PARAMETER
            .matcher(url)
            .replaceAll(parameter -> {
              int nameGroup = parameter.group(1) != null ? 1 : 3;
              String value = parameter.group(nameGroup + 1);
              credentials.put(
                  parameter.group(nameGroup).toLowerCase(Locale.ROOT),
                  isEncoded ? decodeText(value) : value);
              return "";
            })
            .replaceFirst("[?&]$", "");
    return new SourceUrl(url, credentials.get("user"), credentials.get("password"));
  }

  private static String decodeText(String text) {
    try {
      return URLDecoder.decode(text, StandardCharsets.UTF_8);
    } catch (IllegalArgumentException notEncoded) {
      return text;
    }
  }

  /** Returns only the user, because the other components may contain secrets. */
  @Override
  public String toString() {
    return "URL of user " + user;
  }
}
