package dev.setwise.planner.dml;

import dev.setwise.core.error.IoErrors;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Buffers rows in order: in memory up to a size limit, and then in a temp file. */
public final class SpillBuffer implements AutoCloseable {
  private static final long MAX_MEMORY_BYTES = 8 << 20;
  private static final int BUFFER_SIZE = 1 << 16;

  private final List<DataType> types;
  private final List<RowBatch> memoryBatches = new ArrayList<>();
  private @Nullable FileChannel spillFile;
  private @Nullable DataOutputStream out;
  private long memoryBytes;
  private long rowCount;

  public SpillBuffer(List<DataType> types) {
    this.types = types;
  }

  /** Buffers all rows of {@code source}, and closes it. */
  public static SpillBuffer of(List<DataType> types, RowStream source) {
    SpillBuffer spillBuffer = new SpillBuffer(types);
    try {
      spillBuffer.addRows(source);
      return spillBuffer;
    } catch (RuntimeException e) {
      spillBuffer.close();
      throw e;
    }
  }

  public List<DataType> getTypes() {
    return types;
  }

  public long getRowCount() {
    return rowCount;
  }

  /** Returns all batches, or null if some have spilled. */
  @Nullable List<RowBatch> getBatchesInMemory() {
    return spillFile == null ? List.copyOf(memoryBatches) : null;
  }

  public void addRows(RowStream stream) {
    try (stream) {
      for (RowBatch batch = stream.readNextBatch(); batch != null; batch = stream.readNextBatch()) {
        addBatch(batch);
      }
    }
  }

  public void addBatch(RowBatch batch) {
    rowCount += batch.getRowCount();
    if (memoryBytes < MAX_MEMORY_BYTES) {
      // Adds the heap overhead, because a Java object is much larger than its serialized value.
      memoryBytes +=
          batch.estimateBytes() + 40L * (batch.getRowCount() + 4) * (batch.getColumnCount() + 1);
      memoryBatches.add(batch);
      return;
    }
    try {
      if (out == null) {
        spillFile =
            FileChannel.open(
                Files.createTempFile("setwise-", ".rows"),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
        out =
            new DataOutputStream(
                new BufferedOutputStream(Channels.newOutputStream(spillFile), BUFFER_SIZE));
      }
      if (batch.getRowCount() > 0) {
        RowCodec.writeBatch(out, batch);
      }
    } catch (IOException e) {
      throw createSpillError(e);
    }
  }

  /**
   * Returns the rows from the start. No rows may be added afterwards, and only one stream may be
   * read at a time.
   */
  public RowStream readRows() {
    RowStream memoryRows = RowStream.of(memoryBatches);
    if (spillFile == null) {
      return memoryRows;
    }
    try {
      if (out != null) {
        RowCodec.writeBatch(out, null);
        out.flush();
        out = null;
      }
      RowStream spilledRows =
          RowCodec.readRows(
              new DataInputStream(
                  new BufferedInputStream(
                      Channels.newInputStream(spillFile.position(0)), BUFFER_SIZE)),
              types);
      return RowStream.of(
          () -> {
            RowBatch batch = memoryRows.readNextBatch();
            return batch != null ? batch : spilledRows.readNextBatch();
          },
          () -> {});
    } catch (IOException e) {
      throw createSpillError(e);
    }
  }

  private static SetwiseException createSpillError(IOException cause) {
    return IoErrors.translateException("spill rows to", System.getProperty("java.io.tmpdir"), cause)
        .withHint(IoErrors.TEMP_DIRECTORY_HINT);
  }

  /** Returns the rows in a stream that closes this buffer when it is closed. */
  public RowStream drainRows() {
    return RowStream.of(readRows()::readNextBatch, this::close);
  }

  @Override
  public void close() {
    try {
      if (spillFile != null) {
        spillFile.close();
      }
    } catch (IOException e) {
      throw createSpillError(e);
    }
  }
}
