package dev.setwise.server.cli;

import dev.setwise.planner.query.StrategyOptions;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.security.Security;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import javax.crypto.Mac;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import javax.net.SocketFactory;

/** The training run of the AOT cache: it runs the commands whose startup time matters. */
public final class AotCacheTrainer {
  /**
   * The jars whose code paths need a database server and cannot be exercised here, so all their
   * classes are loaded.
   */
  private static final List<String> FULLY_LOADED_JARS =
      List.of(
          "setwise-core",
          "setwise-adapters",
          "setwise-rules",
          "setwise-planner",
          "postgresql",
          "mariadb-java-client",
          "setwise-server",
          "HikariCP");

  /**
   * The JVM loads every cached class at each start, so those that no short command needs are
   * omitted. A name with a hyphen is a module or package descriptor.
   */
  private static final Pattern UNCACHED_CLASS_FILES =
      Pattern.compile(
          "-|^dev/setwise/server/(auth|console|html|http|pgwire|service|shell)/|/remote/");

  private AotCacheTrainer() {}

  /** Runs the training. The argument is the directory of the jars. */
  public static void main(String[] args) throws IOException, GeneralSecurityException {
    Path libDirectory = Path.of(args[0]);
    runCommands();
    // Loads the socket and security classes that a database login needs.
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket client = SocketFactory.getDefault().createSocket()) {
      client.setTcpNoDelay(true);
      client.connect(server.getLocalSocketAddress(), 1000);
      client.getOutputStream().write(client.getInputStream().available());
    } catch (IOException loopbackUnavailable) {
      // Those classes are then loaded at run time, without the cache.
    }
    Objects.requireNonNull(Security.getProviders());
    new SecureRandom().nextLong();
    Mac.getInstance("HmacSHA256")
        .init(
            SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                .generateSecret(new PBEKeySpec(new char[] {'a'}, new byte[8], 1, 256)));
    for (String jar : FULLY_LOADED_JARS) {
      loadAllClasses(libDirectory.resolve(jar + ".jar"));
    }
    // This command covers the process's own start and exit.
    Main.main(new String[] {"query", "-s", "lib=" + libDirectory, "SELECT 1"});
  }

  private static void runCommands() throws IOException {
    Path directory = Files.createTempDirectory("setwise-training");
    try {
      String topology = DemoDataGenerator.generateExample(directory, 20_000).toString();
      String output = directory.resolve("out.csv").toString();
      for (String strategy : StrategyOptions.listOptionValues()) {
        runCommand(
            "query", "-t", topology, "--strategy", strategy, "-o", output, DemoDataGenerator.QUERY);
      }
      String complexQuery =
          """
          SELECT substr(title, 1, 6) AS kind, count(*), avg(price), current_date,
            CASE WHEN max(price) > :most THEN 'dear' ELSE 'cheap' END
          FROM shop.books b
          WHERE EXISTS (SELECT 1 FROM inbox.wishes w WHERE w.isbn = b.isbn) AND title LIKE 'B%'
          GROUP BY 1 ORDER BY 2 DESC LIMIT 10
          """;
      runCommand("query", "-t", topology, "-p", "most=5", complexQuery);
      runCommand(
          "query",
          "-s",
          "inbox=" + directory.resolve("inbox"),
          "--format",
          "json",
          "SELECT * FROM wishes");
      runCommand("explain", "-t", topology, DemoDataGenerator.QUERY);
      String load = "LOAD shop.prices UPSERT KEY (isbn) AS SELECT * FROM shop.books LIMIT 10";
      runCommand(
          "run",
          "-t",
          topology,
          "--create",
          Files.writeString(directory.resolve("load.sql"), load).toString());
      queryLargeFiles(directory);
    } finally {
      DemoDataGenerator.deleteDirectory(directory);
    }
  }

  /** Filters and aggregates files that are large enough to be parsed in parallel blocks. */
  private static void queryLargeFiles(Path directory) throws IOException {
    String server = "files=" + directory;
    for (String name : List.of("sales.csv", "sales.jsonl")) {
      runCommand(
          "query",
          "-s",
          server,
          "-o",
          directory.resolve(name).toString(),
          """
          SELECT i AS id, DATE '2025-01-01' + i % 365 AS day, 'region ' || i % 7 AS region,
            CAST(i % 997 * 0.25 AS numeric(8, 2)) AS price, i % 20 AS qty
          FROM generate_series(1, 10000) t(i)
          """);
      String table = " FROM files.\"" + name + "\" ";
      runCommand("query", "-s", server, "SELECT region, sum(price)" + table + "GROUP BY 1");
      runCommand("query", "-s", server, "SELECT *" + table + "WHERE id = 7 OR region LIKE '%x'");
    }
  }

  /**
   * Runs one command, which must name its topology, because the current directory is the user's.
   */
  private static void runCommand(String... args) {
    int status =
        Main.run(
            new CommandEnvironment(
                System.in,
                Writer.nullWriter(),
                new PrintWriter(System.err, true, StandardCharsets.UTF_8),
                Map.of(),
                new SignalHandler()),
            args);
    if (status != 0) {
      throw new IllegalStateException("exit status " + status + " for " + List.of(args));
    }
  }

  private static void loadAllClasses(Path jar) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        String name = entry.getName();
        if (name.endsWith(".class") && !UNCACHED_CLASS_FILES.matcher(name).find()) {
          loadClass(name.substring(0, name.length() - ".class".length()).replace('/', '.'));
        }
      }
    }
  }

  private static void loadClass(String name) {
    try {
      // Reflecting on the fields loads the JDK classes that they reference.
      Class<?> type = Class.forName(name, false, AotCacheTrainer.class.getClassLoader());
      Objects.requireNonNull(type.getDeclaredFields());
    } catch (ClassNotFoundException | LinkageError missingOptionalDependency) {
      // No command can load the class either.
    }
  }
}
