package dev.setwise.adapters.file;

import java.util.List;

/** Reads a format without a header, in which each record names its own values. */
interface KeyedRecordReader extends RecordReader {
  /** Returns the keys read so far, in cell order. */
  List<String> getKeys();
}
