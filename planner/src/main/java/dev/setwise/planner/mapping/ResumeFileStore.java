package dev.setwise.planner.mapping;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.dml.RowCodec;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.spi.SetwiseException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Stores the files from which one run can be resumed. They contain rows, and are deleted when the
 * run ends.
 */
final class ResumeFileStore {
  private static final int FORMAT_VERSION = 1;
  private static final int BUFFER_SIZE = 1 << 16;

  interface ContentWriter {
    void writeTo(DataOutputStream out) throws IOException;
  }

  interface ContentReader<T> {
    T readFrom(DataInputStream in) throws IOException;
  }

  /** A buffered output stream to a file that can be synced to disk. */
  static final class SyncableOutputStream extends DataOutputStream {
    private final FileOutputStream file;

    private SyncableOutputStream(FileOutputStream file) {
      super(new BufferedOutputStream(file, BUFFER_SIZE));
      this.file = file;
    }

    void syncToDisk() throws IOException {
      flush();
      file.getFD().sync();
    }

    /**
     * Closes the file without flushing: unsynced data is not needed, and flushing would fail on a
     * full disk.
     */
    @Override
    public void close() throws IOException {
      file.close();
    }
  }

  private final Path directory;

  ResumeFileStore(Path stateDirectory, long runId) {
    this.directory = stateDirectory.resolve("resume").resolve(Long.toString(runId));
  }

  SyncableOutputStream createFile(String fileName) throws IOException {
    SyncableOutputStream out =
        new SyncableOutputStream(
            new FileOutputStream(Files.createDirectories(directory).resolve(fileName).toFile()));
    out.writeInt(FORMAT_VERSION);
    return out;
  }

  void writeFile(String fileName, ContentWriter content) {
    try (SyncableOutputStream out = createFile(fileName)) {
      content.writeTo(out);
      out.syncToDisk();
    } catch (IOException e) {
      throw createWriteError(e);
    }
  }

  SetwiseException createWriteError(IOException cause) {
    return IoErrors.translateException("write in", directory, cause)
        .withHint(
            "This directory stores the rows needed to resume a run. Use --state to choose another directory.");
  }

  <T> T readFile(String fileName, ContentReader<T> content) {
    try (DataInputStream in =
        new DataInputStream(
            new BufferedInputStream(
                Files.newInputStream(directory.resolve(fileName)), BUFFER_SIZE))) {
      int format = in.readInt();
      if (format != FORMAT_VERSION) {
        throw new SetwiseException(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            directory
                + " has format "
                + format
                + ", but the supported format is "
                + FORMAT_VERSION);
      }
      return content.readFrom(in);
    } catch (IOException e) {
      throw IoErrors.translateException("read", directory.resolve(fileName), e)
          .withHint(
              "The run cannot be resumed without this file. Use --restart to start a new run.");
    }
  }

  void writeRows(String fileName, List<String> names, List<DataType> types, RowStream rows) {
    writeFile(
        fileName,
        out -> {
          RowCodec.writeTexts(out, names);
          RowCodec.writeTypes(out, types);
          try (rows) {
            RowBatch batch;
            do {
              batch = rows.readNextBatch();
              RowCodec.writeBatch(out, batch);
            } while (batch != null);
          }
        });
  }

  LoopRows readRows(String fileName) {
    return readFile(
        fileName,
        in -> {
          List<String> names = RowCodec.readTexts(in);
          List<DataType> types = RowCodec.readTypes(in);
          return new LoopRows(names, SpillBuffer.of(types, RowCodec.readRows(in, types)));
        });
  }

  /** Deletes the file {@code fileName}, or all files if it is empty. */
  void deleteFile(String fileName) {
    try {
      if (Files.exists(directory.resolve(fileName))) {
        MoreFiles.deleteRecursively(
            directory.resolve(fileName), RecursiveDeleteOption.ALLOW_INSECURE);
      }
    } catch (IOException e) {
      throw IoErrors.translateException("delete", directory.resolve(fileName), e);
    }
  }
}
