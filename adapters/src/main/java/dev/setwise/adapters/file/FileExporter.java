package dev.setwise.adapters.file;

import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Executes one call of {@link FileOutput#writeRows}. */
final class FileExporter {
  private final DirectorySite site;
  private final UncommittedFiles uncommittedFiles;
  private final FileOutput.Target target;
  private final Runnable cancellationCheck;
  private long rowCount;

  FileExporter(
      DirectorySite site,
      UncommittedFiles uncommittedFiles,
      FileOutput.Target target,
      Runnable cancellationCheck) {
    this.site = site;
    this.uncommittedFiles = uncommittedFiles;
    this.target = target;
    this.cancellationCheck = cancellationCheck;
  }

  long exportRows(List<String> names, List<DataType> types, RowStream rows) {
    RowStream countingStream =
        createCancellableStream(() -> {
          RowBatch batch = rows.readNextBatch();
          rowCount += batch == null ? 0 : batch.getRowCount();
          return batch;
        });
    if (!target.split() || !target.name().contains("{")) {
      writeFile(resolveFileName(target.name(), true), names, types, countingStream);
      return rowCount;
    }
    OutputPartitioner splitter =
        new OutputPartitioner(resolveFileName(target.name(), false), names, types, site.zone);
    splitter.forEachPartition(
        site.getStagingSite(),
        countingStream,
        (name, partitionRows) ->
            writeFile(
                name, splitter.names, splitter.types, createCancellableStream(partitionRows)));
    return rowCount;
  }

  private RowStream createCancellableStream(Supplier<@Nullable RowBatch> batches) {
    return new RowStream() {
      @Override
      public @Nullable RowBatch readNextBatch() {
        cancellationCheck.run();
        return batches.get();
      }

      @Override
      public void close() {}
    };
  }

  /** Returns {@code name} with a file extension. A table name resolves to the table's only file. */
  private String resolveFileName(String name, boolean mayBeTable) {
    site.fileResolver.resolvePath(uncommittedFiles.root, target.schema(), name);
    if (name.isEmpty() || GlobPattern.isPattern(name) || name.endsWith("/")) {
      throw createNotSingleFileError(name);
    }
    if (FileFormat.of(name) != null) {
      return name;
    }
    boolean schemaExists =
        Files.isDirectory(
            site.fileResolver.resolvePath(uncommittedFiles.root, target.schema(), ""));
    List<SourceFile> files =
        mayBeTable && schemaExists ? site.fileResolver.findFiles(target.schema(), name) : List.of();
    if (files.isEmpty() && !name.matches("(?i).*\\.[a-z][a-z0-9]{0,6}")) {
      return name + ".csv";
    }
    if (files.isEmpty()) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "the file extension of \"" + name + "\" is not a known format")
          .withHint(
              "Use .csv, .tsv or .jsonl (each also with .gz, .zst or .zip), .parquet or .xlsx.");
    }
    String directoryPrefix = name.substring(0, name.lastIndexOf('/') + 1);
    String fileLabel = files.get(0).label();
    if (files
        .get(0)
        .baseDirectory()
        .equals(site.fileResolver.resolvePath(uncommittedFiles.root, target.schema(), name))) {
      throw createNotSingleFileError(name);
    }
    return directoryPrefix + fileLabel;
  }

  private static SetwiseException createNotSingleFileError(String name) {
    return new SetwiseException(
            SqlState.WRONG_OBJECT_TYPE,
            "\"" + name + "\" cannot be written: the name is not one file")
        .withHint("Name a file, such as \"sales/2025.csv\".");
  }

  private void writeFile(
      String fileName, List<String> names, List<DataType> types, RowStream rows) {
    Path targetPath =
        site.fileResolver.resolvePath(uncommittedFiles.root, target.schema(), fileName);
    String name = FileResolver.getRelativeName(uncommittedFiles.root, targetPath);
    for (String segment : name.split("/", -1)) {
      if (FileResolver.isHidden(segment)) {
        throw new SetwiseException(
            SqlState.INVALID_NAME, "\"" + name + "\" would be a hidden file");
      }
    }
    FileFormat format = Objects.requireNonNull(FileFormat.of(name));
    FileOptions options = site.optionResolver.resolveOptions(name);
    if (format == FileFormat.XML || format == FileFormat.ARCHIVE) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              name
                  + " cannot be written: "
                  + (format == FileFormat.XML
                      ? "XML is a read-only format"
                      : "its name has no format extension"))
          .withHint("Write a file such as sales.jsonl or sales.csv.zip.");
    }
    boolean exists = uncommittedFiles.findTemporaryFile(name) != null || Files.exists(targetPath);
    try {
      if (target.mode() == FileOutput.Mode.REWRITE && !exists) {
        throw FileErrors.createFileChangedError(name);
      }
      if (exists
          && (target.mode() == FileOutput.Mode.APPEND
              || target.mode() == FileOutput.Mode.REWRITE)) {
        editFile(name, targetPath, options, names, types, rows);
        return;
      }
      if (options.footerRowCount() != null && options.footerRowCount() > 0) {
        throw new SetwiseException(
            SqlState.FEATURE_NOT_SUPPORTED,
            name
                + " cannot be written: the file option footer ("
                + options.footerRowCount()
                + ") would exclude the last rows");
      }
      checkNames(name, format, names);
      Path temporaryFile =
          uncommittedFiles.beginFile(name, target.mode() == FileOutput.Mode.OVERWRITE, null);
      DeclaredTypeRowStream convertedRows =
          new DeclaredTypeRowStream(options, names, types, rows, site.zone);
      if (format == FileFormat.PARQUET) {
        site.getParquetFiles().writeFile(temporaryFile, names, convertedRows.types, convertedRows);
      } else if (format == FileFormat.XLSX) {
        new SheetWriter(name, options, site.zone)
            .writeWorkbook(temporaryFile, names, convertedRows.types, convertedRows);
      } else {
        new TextFileWriter(name, options, site.zone)
            .writeFile(temporaryFile, names, convertedRows.types, convertedRows);
      }
    } catch (CharacterCodingException e) {
      throw TextOutput.createEncodingError(name, "a value", options.encoding());
    } catch (IOException e) {
      throw IoErrors.translateException("write", name, e);
    } catch (UncheckedIOException e) {
      throw IoErrors.translateException("write", name, Objects.requireNonNull(e.getCause()));
    }
  }

  /**
   * Returns a version string that identifies the contents of {@code file} across processes, for a
   * resumed run.
   */
  static String getVersion(SourceFile file) {
    RemoteAttributes remoteVersion = file.fingerprint().remoteVersion();
    return remoteVersion != null && remoteVersion.entityTag() != null
        ? "ETag " + remoteVersion.entityTag()
        : file.fingerprint().size() + " bytes at " + file.fingerprint().modifiedTime();
  }

  /**
   * Appends to or rewrites the file at {@code path}, or this session's uncommitted copy of that
   * file.
   */
  private void editFile(
      String name,
      Path path,
      FileOptions options,
      List<String> names,
      List<DataType> types,
      RowStream rows)
      throws IOException {
    if (options.isFixedWidth(Objects.requireNonNull(FileFormat.of(name)))
        || CompressionCodec.of(name) == CompressionCodec.ZIP) {
      throw FileOutput.createRewriteError(
          name, "a fixed-width file or a ZIP archive can only be replaced as a whole");
    }
    Path temporaryFile = uncommittedFiles.findTemporaryFile(name);
    SourceFile source =
        UncommittedFiles.describeFile(temporaryFile != null ? temporaryFile : path, name);
    boolean appends = target.mode() == FileOutput.Mode.APPEND;
    if (!appends && !getVersion(source).equals(target.baseVersion())) {
      throw FileErrors.createFileChangedError(name);
    }
    Path outputPath = uncommittedFiles.getTemporaryPath();
    int columnCount = names.size() - (appends ? 0 : 1);
    boolean changed = true;
    if (source.getFormat() != FileFormat.PARQUET) {
      DeclaredTypeRowStream convertedRows =
          new DeclaredTypeRowStream(options, names, types, rows, site.zone);
      FileRewriter rewriter =
          new FileRewriter(
              FileSummary.of(source, options, site.zone),
              names.subList(0, columnCount),
              convertedRows.types.subList(0, columnCount));
      try {
        changed =
            appends
                ? rewriter.appendRows(convertedRows, outputPath)
                : rewriter.replaceRows(convertedRows, outputPath);
      } catch (SetwiseException e) {
        // The file is read several times, so a concurrent change can cause any other error.
        source.checkUnchanged();
        throw e;
      }
    } else if (appends) {
      throw new SetwiseException(SqlState.FEATURE_NOT_SUPPORTED, "rows cannot be added to " + name)
          .withHint(
              "Write a new file in the same directory, or replace the file with COPY ... OVERWRITE.");
    } else {
      site.getParquetFiles().rewriteFile(path, name, outputPath, types, rows);
    }
    if (changed) {
      Files.move(
          outputPath,
          uncommittedFiles.beginFile(name, true, temporaryFile == null ? source : null));
    } else {
      source.checkUnchanged();
    }
  }

  private static void checkNames(String file, FileFormat format, List<String> names) {
    if (names.isEmpty()) {
      throw new SetwiseException(SqlState.SYNTAX_ERROR, file + " would have no columns");
    }
    Set<String> seenNames = new HashSet<>();
    for (String name : names) {
      if ((format == FileFormat.PARQUET && !seenNames.add(name.toLowerCase(Locale.ROOT)))
          || (format == FileFormat.JSON_LINES && !seenNames.add(name))) {
        throw new SetwiseException(
                SqlState.DUPLICATE_COLUMN, file + " cannot have two columns \"" + name + "\"")
            .withHint("Rename one of the columns with AS.");
      }
    }
  }
}
