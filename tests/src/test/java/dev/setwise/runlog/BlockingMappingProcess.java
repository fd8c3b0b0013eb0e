package dev.setwise.runlog;

import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A child process that runs mappings, and blocks on standard input in the first DELETE. */
final class BlockingMappingProcess implements MappingRunner.ProgressListener {
  /** Takes the topology file and two mapping files. */
  public static void main(String[] args) {
    Path topology = Path.of(args[0]);
    try (Engine engine = new Engine(Topology.loadFile(topology, _ -> null).openContext("main"))) {
      new MappingRunner(
              engine,
              SessionOptions.DEFAULT,
              MappingRunner.RunSettings.createDefault(
                  topology.resolveSibling(RunLog.STATE_DIRECTORY_NAME)),
              new BlockingMappingProcess())
          .runMappings(List.of(Path.of(args[1]), Path.of(args[2])), Map.of());
    }
  }

  @Override
  public void onStatementStarted(String statement) {
    if (statement.startsWith("DELETE")) {
      System.out.println("blocked");
      try {
        System.in.readAllBytes();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
