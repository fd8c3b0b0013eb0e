package dev.setwise.topology;

import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.spi.Adapter;
import dev.setwise.spi.FederationCapabilities;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A server as declared in the topology, with its variables unresolved.
 *
 * @param values its keys, except {@code read_only}
 * @param positions the source position of each key's value, and under "" that of the server's name
 * @param base the directory against which a relative path is resolved
 */
record ServerEntry(
    String name,
    Map<String, Object> values,
    boolean readOnly,
    Map<String, SourcePosition> positions,
    Path base) {
  static final List<String> KEYS = List.of("url", "path", "user", "password", "read_only");

  private static final String SQLITE = "jdbc:sqlite:";
  private static final String DUCKDB = "jdbc:duckdb:";
  private static final Pattern VARIABLE = Pattern.compile("\\$(\\$)?\\{([A-Za-z_]\\w*)}");

  /** Returns this server's directory, or null if it is not a directory or cannot be resolved. */
  @Nullable Path findDirectory(Function<String, @Nullable String> env) {
    try {
      return values.containsKey("path") ? resolveConfig(env, ZoneOffset.UTC).path() : null;
    } catch (SetwiseException unusable) {
      // The statement that uses this server reports the error.
      return null;
    }
  }

  /** Returns the names of the servers whose tables this one reads directly. */
  Set<?> getFederatedServers() {
    return values.get(FederationCapabilities.CATALOGS) instanceof Map<?, ?> catalogs
        ? catalogs.keySet()
        : Set.of();
  }

  /** Creates the site, without connecting. */
  Site openSite(Function<String, @Nullable String> env, ZoneId zone) {
    ServerConfig config = resolveConfig(env, zone);
    for (Adapter adapter : AdapterRegistry.ALL) {
      if (adapter.accepts(config)) {
        for (String key : config.options().keySet()) {
          boolean isLocalPath = config.path() != null && !(config.path() instanceof RemotePath);
          if (isLocalPath ? !key.equals("files") : !adapter.options().contains(key)) {
            throw createError(key, "\"" + key + "\" does not apply to a server of this kind");
          }
        }
        try {
          return adapter.open(config);
        } catch (SetwiseException e) {
          throw e.withPosition(positions.get(""));
        }
      }
    }
    throw createError("url", "no adapter accepts the value of \"url\"")
        .withHint("A URL begins with jdbc:, as in jdbc:postgresql://host/database.");
  }

  ServerConfig resolveConfig(Function<String, @Nullable String> env, ZoneId zone) {
    Map<String, Object> options = new LinkedHashMap<>();
    values.forEach((key, value) -> options.put(key, substituteVariables(key, value, env)));
    String url = (String) options.remove("url");
    String declaredPath = (String) options.remove("path");
    String user = (String) options.remove("user");
    String password = (String) options.remove("password");
    boolean isReadOnly = readOnly || (url != null && UrlParameters.isReadOnly(url));
    if (url != null && RemoteConfig.isRemoteLocation(url)) {
      throw createError("url", "an S3 or SFTP location belongs in \"path\", not in \"url\"");
    }
    if (declaredPath != null && RemoteConfig.isRemoteLocation(declaredPath)) {
      try {
        Path root =
            RemotePath.of(
                RemoteConfig.parseLocation(name, declaredPath, user, password, options, base));
        return new ServerConfig(name, null, root, user, password, readOnly, options, zone, base);
      } catch (SetwiseException e) {
        throw e.withPosition(positions.get("path"));
      }
    }
    if (declaredPath != null && declaredPath.matches("(?s)[a-zA-Z]\\w+://.*")) {
      throw createError("path", "\"path\" supports only the URL schemes s3:// and sftp://");
    }
    Path path = declaredPath == null ? null : resolvePath("path", declaredPath);
    if (path != null && path.toString().endsWith(".duckdb")) {
      url = DUCKDB + path;
      path = null;
    } else if (path != null && isDatabaseFile(path)) {
      url = SQLITE + path;
      path = null;
    } else if (url != null && url.startsWith(SQLITE)) {
      url = SQLITE + getDatabaseFile(url.substring(SQLITE.length()).replaceFirst("^file:", ""));
    } else if (url != null && url.startsWith(DUCKDB)) {
      url = DUCKDB + getDatabaseFile(url.substring(DUCKDB.length()));
    }
    return new ServerConfig(name, url, path, user, password, isReadOnly, options, zone, base);
  }

  /** Returns the file that a URL names after its scheme. The file name may contain "?" or ";". */
  private Path getDatabaseFile(String location) {
    String fileName = UrlParameters.removeParameters(location);
    if (fileName.equals(location) || fileExists(location)) {
      return resolvePath("url", location);
    }
    for (String parameter : UrlParameters.getParameters(location)) {
      if (!UrlParameters.isAccessMode(parameter)) {
        throw createError(
                "url", "URL parameter \"" + parameter.split("=", 2)[0] + "\" is not supported")
            .withHint("A database file's URL takes only an access mode.");
      }
    }
    return resolvePath("url", fileName);
  }

  private boolean fileExists(String location) {
    try {
      return Files.exists(base.resolve(location));
    } catch (InvalidPathException e) {
      return false;
    }
  }

  private static boolean isDatabaseFile(Path path) {
    return Files.exists(path)
        ? Files.isRegularFile(path)
        : path.toString().matches("(?i).*\\.(db|sqlite3?)");
  }

  private Path resolvePath(String key, String text) {
    if (text.isEmpty()) {
      throw createError(key, "the path is empty in \"" + key + "\"");
    }
    try {
      return base.resolve(text).toAbsolutePath().normalize();
    } catch (InvalidPathException e) {
      throw createError(key, "the path is not valid in \"" + key + "\": " + e.getReason());
    }
  }

  private Object substituteVariables(
      String key, Object value, Function<String, @Nullable String> env) {
    if (value instanceof Map<?, ?> map) {
      Map<Object, Object> copy = new LinkedHashMap<>();
      map.forEach((nestedKey, item) -> copy.put(nestedKey, substituteVariables(key, item, env)));
      return copy;
    }
    // A command-line value has already been expanded by the shell, and has no source position.
    if (!(value instanceof String text) || !text.contains("${") || positions.isEmpty()) {
      return value;
    }
    return VARIABLE
        .matcher(text)
        .replaceAll(match -> {
          String variable = match.group(2);
          String replacement = match.group(1) == null ? env.apply(variable) : "${" + variable + "}";
          if (replacement == null) {
            throw createError(key, "the environment variable " + variable + " is not set");
          }
          return Matcher.quoteReplacement(replacement);
        });
  }

  private SetwiseException createError(String key, String problem) {
    return new SetwiseException(YamlFile.CONFIG_FILE_ERROR, "server " + name + ": " + problem)
        .withPosition(positions.getOrDefault(key, positions.get("")));
  }

  /** Returns only the name, because the values may contain a password. */
  @Override
  public String toString() {
    return name;
  }
}
