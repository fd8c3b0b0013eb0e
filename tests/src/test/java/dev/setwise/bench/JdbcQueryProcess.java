package dev.setwise.bench;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** A baseline process: a new JVM with default options that runs one query through JDBC. */
public final class JdbcQueryProcess {
  static final String USER_VARIABLE = "JDBC_USER";
  static final String PASSWORD_VARIABLE = "JDBC_PASSWORD";

  private JdbcQueryProcess() {}

  /** Returns a job whose class path has only the jars whose names start with {@code driverName}. */
  static ProcessJob createJob(
      String driverName, String url, String sql, Map<String, String> environment) {
    String classPath =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry ->
                Path.of(entry).getFileName().toString().startsWith(driverName)
                    || Files.exists(Path.of(entry, "dev/setwise/bench")))
            .collect(Collectors.joining(File.pathSeparator));
    return new ProcessJob(
        List.of(
            Path.of(System.getProperty("java.home"), "bin/java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            classPath,
            JdbcQueryProcess.class.getName(),
            url,
            sql),
        environment);
  }

  /** Prints a header line and unquoted CSV rows. The arguments are the URL and the query. */
  public static void main(String[] args) throws SQLException {
    try (Connection connection =
            DriverManager.getConnection(
                args[0], System.getenv(USER_VARIABLE), System.getenv(PASSWORD_VARIABLE));
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(args[1])) {
      int columnCount = rows.getMetaData().getColumnCount();
      System.out.println("column" + ",column".repeat(columnCount - 1));
      while (rows.next()) {
        StringJoiner line = new StringJoiner(",");
        for (int i = 1; i <= columnCount; i++) {
          line.add(rows.getString(i));
        }
        System.out.println(line);
      }
    }
  }
}
