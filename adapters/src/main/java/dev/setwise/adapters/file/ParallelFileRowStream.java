package dev.setwise.adapters.file;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.Queue;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** Decodes the blocks of one file in parallel, and returns rows and errors in the file's order. */
final class ParallelFileRowStream implements RowStream {
  /** The batches of a block, and the error that follows them, if any. */
  private record DecodedBlock(Queue<RowBatch> batches, @Nullable SetwiseException failure) {}

  private final FileRowStream.ScanRequest request;
  private final Iterator<TextBlock.Extent> extents;
  private final TextBlockReader blockReader;
  private final OrderedTaskQueue<DecodedBlock> decodedBlocks;
  private @Nullable DecodedBlock currentBlock = new DecodedBlock(new ArrayDeque<>(), null);

  ParallelFileRowStream(FileRowStream.ScanRequest request) {
    this.request = request;
    extents = request.file().blocks().iterator();
    blockReader = new TextBlockReader(request.file().file(), request.file().options().encoding());
    decodedBlocks = new OrderedTaskQueue<>(this::createBlockTask);
  }

  private @Nullable Callable<DecodedBlock> createBlockTask() {
    if (!extents.hasNext()) {
      return null;
    }
    TextBlock.Extent extent = extents.next();
    TextBlock block = blockReader.readBlock(extent);
    return () -> decodeBlock(block, extent.rowCount());
  }

  private DecodedBlock decodeBlock(TextBlock block, long rowCount) {
    Queue<RowBatch> batches = new ArrayDeque<>();
    try (RowStream rows = new FileRowStream(request, block, rowCount)) {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        batches.add(batch);
      }
      return new DecodedBlock(batches, null);
    } catch (SetwiseException e) {
      return new DecodedBlock(batches, e);
    }
  }

  @Override
  public @Nullable RowBatch readNextBatch() {
    while (currentBlock != null && currentBlock.batches().isEmpty()) {
      if (currentBlock.failure() != null) {
        throw currentBlock.failure();
      }
      if (request.isCancelled().getAsBoolean()) {
        throw CancellationToken.createCancelledError();
      }
      currentBlock = decodedBlocks.takeResult();
    }
    return currentBlock == null ? null : currentBlock.batches().remove();
  }

  @Override
  public void close() {
    decodedBlocks.close();
    blockReader.close();
  }
}
