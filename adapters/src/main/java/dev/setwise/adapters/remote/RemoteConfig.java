package dev.setwise.adapters.remote;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The validated address, credentials and options of a remote server.
 *
 * @param host the bucket, for S3
 * @param baseDirectory the directory against which the options' file names are resolved
 */
public record RemoteConfig(
    String serverName,
    String scheme,
    String host,
    int port,
    String path,
    @Nullable String user,
    @Nullable String password,
    Map<String, Object> options,
    Path baseDirectory) {
  private static final String S3 = "s3";
  private static final int SSH_PORT = 22;
  private static final Set<String> S3_OPTIONS = Set.of("endpoint", "region", "session_token");
  private static final Set<String> SFTP_OPTIONS =
      Set.of("key_file", "passphrase", "known_hosts", "host_key");
  private static final Set<String> NETWORK_OPTIONS =
      Set.of("connect_timeout", "read_timeout", "retries");

  /** Returns the keys that a remote server of some kind accepts. */
  public static Set<String> listOptionNames() {
    Set<String> names = new HashSet<>(S3_OPTIONS);
    names.addAll(SFTP_OPTIONS);
    names.addAll(NETWORK_OPTIONS);
    return names;
  }

  public static boolean isRemoteLocation(String location) {
    return location.regionMatches(true, 0, "s3://", 0, 5)
        || location.regionMatches(true, 0, "sftp://", 0, 7);
  }

  /** Parses {@code location}. No error repeats it, because it may contain a password. */
  public static RemoteConfig parseLocation(
      String serverName,
      String location,
      @Nullable String user,
      @Nullable String password,
      Map<String, Object> options,
      Path baseDirectory) {
    Matcher url =
        Pattern.compile(
                "(?s)(\\w+)://(?:([^:/]*)(?::([^/]*))?@)?([\\w.-]+|\\[[\\p{XDigit}:.]+])(?::(\\d{1,5}))?(/.*)?")
            .matcher(location);
    boolean isS3 = location.regionMatches(true, 0, S3, 0, 2);
    // A password with an unescaped slash can resemble a port and a path.
    if (!url.matches()
        || (isS3 && (url.group(2) != null || url.group(5) != null))
        || (url.group(2) == null && url.group(5) != null && location.contains("@"))
        || (url.group(5) != null && Integer.parseInt(url.group(5)) > 65_535)) {
      throw createError(
          serverName,
          "\"path\" must have the form "
              + (isS3 ? "s3://bucket/prefix" : "sftp://user@host:port/directory"));
    }
    RemoteConfig config =
        new RemoteConfig(
            serverName,
            url.group(1).toLowerCase(Locale.ROOT),
            url.group(4),
            url.group(5) == null ? SSH_PORT : Integer.parseInt(url.group(5)),
            Objects.requireNonNullElse(url.group(6), isS3 ? "/" : "/~"),
            user != null ? user : decodeUserInfo(serverName, url.group(2)),
            password != null ? password : decodeUserInfo(serverName, url.group(3)),
            options,
            baseDirectory);
    config.validateOptions();
    return config;
  }

  private static @Nullable String decodeUserInfo(String serverName, @Nullable String text) {
    try {
      return text == null
          ? null
          : URLDecoder.decode(text.replace("+", "%2B"), StandardCharsets.UTF_8);
    } catch (IllegalArgumentException _) {
      throw createError(serverName, "the user or password in \"path\" has an invalid % escape");
    }
  }

  private void validateOptions() {
    for (String key : isS3() ? SFTP_OPTIONS : S3_OPTIONS) {
      if (options.containsKey(key)) {
        throw createError("\"" + key + "\" does not apply to a server of this kind");
      }
    }
    if (!isS3() && (user == null || user.isEmpty())) {
      throw createError("\"path\" needs a user, as in sftp://user@host/directory");
    }
    if (isS3()
        && ((user == null) != (password == null)
            || "".equals(user)
            || "".equals(password)
            || (user == null && findOption("session_token") != null))) {
      throw createError(
          "explicit credentials need both \"user\" (the access key id) and \"password\" (the secret key)");
    }
    String endpoint = findOption("endpoint");
    if (endpoint != null && !endpoint.matches("https?://[\\w.:\\[\\]-]+(/[\\w./-]*)?")) {
      throw createError("\"endpoint\" must have the form https://host:port");
    }
    getConnectTimeout();
    getReadTimeout();
    getRetryCount();
  }

  public boolean isS3() {
    return scheme.equals(S3);
  }

  /** Returns the URL of the server's root, without a password or a trailing slash. */
  public String getOrigin() {
    return scheme
        + "://"
        + (isS3() ? host : user + "@" + host + (port == SSH_PORT ? "" : ":" + port));
  }

  /** Returns the value of option {@code key}, or null if it is absent or empty. */
  public @Nullable String findOption(String key) {
    String value = Objects.toString(options.get(key), "");
    return value.isEmpty() ? null : value;
  }

  public Duration getConnectTimeout() {
    return Duration.ofSeconds(getInteger("connect_timeout", 1, 10));
  }

  public Duration getReadTimeout() {
    return Duration.ofSeconds(getInteger("read_timeout", 1, 60));
  }

  int getRetryCount() {
    return getInteger("retries", 0, 5);
  }

  private int getInteger(String key, int minimum, int defaultValue) {
    String text = findOption(key);
    if (text != null && (!text.matches("\\d{1,6}") || Integer.parseInt(text) < minimum)) {
      throw createError(
          "\"%s\" must be an integer from %d to 999999, but is %s".formatted(key, minimum, text));
    }
    return text == null ? defaultValue : Integer.parseInt(text);
  }

  public SetwiseException createError(String problem) {
    return createError(serverName, problem);
  }

  private static SetwiseException createError(String serverName, String problem) {
    return new SetwiseException(
        SqlState.CONFIG_FILE_ERROR, "server " + serverName + ": " + problem);
  }

  /** Returns only the origin, because the other components contain credentials. */
  @Override
  public String toString() {
    return getOrigin();
  }
}
