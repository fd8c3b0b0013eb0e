package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.RowSource;
import dev.setwise.adapters.pgformat.BinaryRowDecoder;
import dev.setwise.core.type.RowBatch;
import java.util.Iterator;

/** Decodes a buffered result, each of whose rows is one record in the binary format. */
record RecordRowSource(Iterator<byte[]> records, BinaryRowDecoder decoder) implements RowSource {
  @Override
  public int readRow(RowBatch batch) {
    if (!records.hasNext()) {
      return -1;
    }
    byte[] record = records.next();
    decoder.decodeRow(batch, record, 4, 4);
    return record.length;
  }

  @Override
  public void closeResult(boolean exhausted) {}
}
