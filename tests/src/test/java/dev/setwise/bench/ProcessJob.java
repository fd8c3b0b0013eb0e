package dev.setwise.bench;

import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * A job that times a process from start to exit. The process prints its rows as CSV with a header.
 */
final class ProcessJob implements BenchmarkJob {
  private final ProcessBuilder command;
  private volatile Process process;

  ProcessJob(List<String> command, Map<String, String> environment) {
    this.command = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    this.command.environment().putAll(environment);
  }

  /** Writes standard output and standard error to files, so that the job returns no rows. */
  ProcessJob redirectOutput(Path outputFile, Path errorFile) {
    command.redirectOutput(outputFile.toFile()).redirectError(errorFile.toFile());
    return this;
  }

  @Override
  public void runIteration(RowCollector rows) throws IOException, InterruptedException {
    process = command.start();
    try (CsvReader<CsvRecord> csv =
        CsvReader.builder().ofCsvRecord(process.inputReader(StandardCharsets.UTF_8))) {
      csv.stream()
          .skip(1)
          .forEach(csvRecord ->
              rows.addRow(
                  csvRecord.getFields().stream()
                      .map(field -> field.isEmpty() ? null : field)
                      .toArray()));
    }
    if (process.waitFor() != 0) {
      throw new IOException(
          command.command().get(0) + " exited with status " + process.exitValue());
    }
  }

  @Override
  public void cancelIteration() {
    process.destroy();
  }
}
