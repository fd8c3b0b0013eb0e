package dev.setwise.adapters.file;

import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;

/** Creates the errors that are common to the file readers and writers. */
final class FileErrors {
  /** PostgreSQL's SQLSTATE bad_copy_file_format. */
  static final SqlState BAD_FORMAT = SqlState.BAD_COPY_FILE_FORMAT;

  private static final int MAX_QUOTED_LENGTH = 60;

  private FileErrors() {}

  static SetwiseException createErrorAtLine(
      SqlState sqlState, String fileName, long line, String message) {
    return new SetwiseException(sqlState, fileName + ", line " + line + ": " + message)
        .withPosition(
            new SourcePosition(fileName, (int) Math.min(line, Integer.MAX_VALUE), 0, 0, ""));
  }

  /** Returns a copy of a cached {@code error}, because a statement adds its own details to it. */
  static SetwiseException copyError(SetwiseException error) {
    return new SetwiseException(error.getState(), "" + error.getMessage())
        .withPosition(error.position())
        .withHint(error.getHint());
  }

  static String quoteValue(String value) {
    boolean truncated = value.length() > MAX_QUOTED_LENGTH;
    return '"' + (truncated ? value.substring(0, MAX_QUOTED_LENGTH) + "..." : value) + '"';
  }

  static SetwiseException createNulCharacterError(String fileName, long line) {
    return createErrorAtLine(
            SqlState.CHARACTER_NOT_IN_REPERTOIRE,
            fileName,
            line,
            "text cannot contain the character NUL (0x00)")
        .withHint("If the file is UTF-16, set the file option encoding to utf-16le or utf-16be.");
  }

  static SetwiseException createFileChangedError(String fileName) {
    return new SetwiseException(
            SqlState.SERIALIZATION_FAILURE, fileName + " changed while the statement was running")
        .withHint("Retry the statement when the file is complete.");
  }
}
