package dev.setwise.server.console;

import dev.setwise.spi.ServerConfig;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Formats a server's host and database, or its path. It copies only the parts of a URL that it
 * recognizes, because a driver may accept a secret in any other part.
 */
final class ServerLocations {
  private static final String HOST = "(?:[\\w.\\\\-]++|\\[[\\p{XDigit}:.]++])(?::\\d++)?+";

  /** The URLs whose remainder the topology has resolved to a path. */
  private static final Pattern DATABASE_FILE = Pattern.compile("(?s)jdbc:(?:sqlite|duckdb):(.*)");

  /** Hosts and a database, after "//", or after the credentials. Oracle's SID follows a colon. */
  private static final Pattern ADDRESS =
      Pattern.compile(
          "(?:.*@(?://)?|[\\w:]*://)(%1$s(?:,%1$s)*+(?:(?<=\\d):\\w++$|/[^:=@]*+(?=$|:\\w+=)|$))"
              .formatted(HOST));

  /** The path or name of an embedded database. */
  private static final Pattern EMBEDDED_DATABASE =
      Pattern.compile("jdbc:(?:h2|hsqldb|derby|postgresql):(?!//)([^=@]+)");

  /** The properties of Oracle's connect descriptor, MySQL's address, and SQL Server's URL. */
  private static final Pattern PROPERTY =
      Pattern.compile(
          "(?i)(?<=[(;])(?:host|port|service_name|sid|serverName|database(?:Name)?)\\s*=\\s*([\\w.-]++)(?=[),;]|$)");

  private ServerLocations() {}

  /** Returns the location, or "" if the URL has no known form. */
  static String formatLocation(ServerConfig server) {
    String url = server.url();
    if (url == null) {
      return String.valueOf(server.path());
    }
    Matcher file = DATABASE_FILE.matcher(url);
    if (file.matches()) {
      return file.group(1);
    }
    String base = url.split("[?;#]", 2)[0];
    String parameters = url.substring(base.length());
    // An "@" may end a password that contains a parameter separator.
    if (parameters.matches("(?s)[^=]*@.*") || (parameters.contains("@") && base.contains("@"))) {
      return "";
    }
    Matcher address = ADDRESS.matcher(base);
    Matcher embedded = EMBEDDED_DATABASE.matcher(base);
    StringBuilder location = new StringBuilder();
    if (address.lookingAt()) {
      location.append(url.startsWith("jdbc:") ? "" : url.replaceFirst("(?s)(?<=://).*", ""));
      location.append(address.group(1));
    } else if (embedded.matches()) {
      location.append(embedded.group(1));
    }
    // A value in braces or quotes may contain text that looks like a property.
    String properties = url.split("[{\"']", 2)[0];
    return PROPERTY
        .matcher(properties)
        .results()
        .map((MatchResult property) -> property.group(1))
        .collect(Collectors.joining(" ", location + " ", ""))
        .strip();
  }
}
