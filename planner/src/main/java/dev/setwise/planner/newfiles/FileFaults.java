package dev.setwise.planner.newfiles;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.EOFException;
import java.util.Set;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/** Distinguishes the errors that a file's content can cause from those of a server or a disk. */
public final class FileFaults {
  /** The errors of binding a statement to columns with other names or types. */
  private static final Set<SqlState> COLUMN_MISMATCHES =
      Set.of(
          SqlState.UNDEFINED_COLUMN,
          SqlState.AMBIGUOUS_COLUMN,
          SqlState.DUPLICATE_COLUMN,
          SqlState.DATATYPE_MISMATCH,
          SqlState.CANNOT_COERCE,
          SqlState.UNDEFINED_FUNCTION,
          SqlState.AMBIGUOUS_FUNCTION,
          SqlState.SYNTAX_ERROR);

  /** The SQLSTATE classes of data errors, violated constraints, size limits and raised errors. */
  private static final Set<String> DATA_ERROR_CLASSES =
      Set.of("21", "22", "23", "44", "45", "54", "P0");

  private FileFaults() {}

  /** Returns whether {@code error} can mean either a file with other columns or a wrong mapping. */
  public static boolean isColumnMismatch(SetwiseException error) {
    return COLUMN_MISMATCHES.contains(error.getState());
  }

  /** Zstandard's exception is matched by name, because its library is loaded only when used. */
  private static boolean isDecompressionError(@Nullable Throwable cause) {
    return cause instanceof ZipException
        || cause instanceof EOFException
        || (cause != null && cause.getClass().getSimpleName().equals("ZstdIOException"));
  }

  public static boolean isCausedByContent(SetwiseException error) {

    return isColumnMismatch(error)
        || (error.hasState(SqlState.IO_ERROR) && isDecompressionError(error.getCause()))
        || DATA_ERROR_CLASSES.contains(error.sqlState().substring(0, 2));
  }
}
