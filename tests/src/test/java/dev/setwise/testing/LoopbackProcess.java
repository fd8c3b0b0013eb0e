package dev.setwise.testing;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A server process with a free loopback port and a temporary directory. It ends with this JVM. */
final class LoopbackProcess implements AutoCloseable {
  final Path directory = Files.createTempDirectory("setwise-server-").toRealPath();
  final int port;

  private final Path logFile = directory.resolve("log");
  private Process process;

  LoopbackProcess() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = socket.getLocalPort();
    }
  }

  /** Starts {@code command}, and waits until its output contains {@code readyText}. */
  void startProcess(List<String> command, Map<String, String> environment, String readyText)
      throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder("sh", "-c", LocalServerProcess.WATCHDOG_SCRIPT, "sh", "KILL");
    builder.command().addAll(command);
    builder.environment().putAll(environment);
    process = builder.redirectErrorStream(true).redirectOutput(logFile.toFile()).start();
    while (!Files.readString(logFile).contains(readyText)) {
      if (process.waitFor(20, TimeUnit.MILLISECONDS)) {
        throw new IllegalStateException(command + " exited: " + Files.readString(logFile));
      }
    }
  }

  @Override
  public void close() throws IOException {
    if (process != null) {
      process.getOutputStream().close();
      process.onExit().join();
    }
    MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
  }
}
