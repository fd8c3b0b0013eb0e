package dev.setwise.adapters.file;

import com.github.benmanes.caffeine.cache.Cache;
import com.google.common.collect.Lists;
import com.google.common.collect.Range;
import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemoteFileSystem;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.ParquetFiles;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The Parquet operations of a remote site. {@link #readMetadata} and {@link #rewriteFile} take
 * remote files, and the other methods take the local files of a {@link SparseFileSet}.
 */
final class RemoteParquetFiles implements ParquetFiles {
  /** The number of files whose footers one staging statement reads. */
  static final int FILE_BATCH_SIZE = 200;

  private static final long MAX_CACHED_BYTES = 32 << 20;

  final String siteName;

  private final RemoteFileSystem fileSystem;
  private final ParquetFiles localFiles;
  private final Cache<Path, SparseFileSet.Footer> footers =
      Caches.createBuilder()
          .maximumWeight(MAX_CACHED_BYTES)
          .<Path, SparseFileSet.Footer>weigher((_, footer) -> footer.bytes().length)
          .build();

  RemoteParquetFiles(String siteName, RemoteFileSystem fileSystem, ParquetFiles localFiles) {
    this.siteName = siteName;
    this.fileSystem = fileSystem;
    this.localFiles = localFiles;
  }

  SparseFileSet createFileSet(List<Path> files) {
    return new SparseFileSet(fileSystem.createTemporaryPath(), files, footers);
  }

  /** Returns the metadata of {@code fileSet}, whose footers have been fetched. */
  List<FileMetadata> readMetadata(SparseFileSet fileSet) {
    try {
      return localFiles.readMetadata(fileSet.getLocalPaths());
    } catch (SetwiseException e) {
      // Unlike a failure to fetch them, an error that names a local file is in the file's content.
      if (e.getMessage().contains(fileSet.directory.toString())) {
        throw new SetwiseException(FileErrors.BAD_FORMAT, e.getMessage(), e);
      }
      throw e;
    }
  }

  @Override
  public List<FileMetadata> readMetadata(List<Path> files) {
    List<FileMetadata> metadata = new ArrayList<>();
    for (List<Path> batch : Lists.partition(files, FILE_BATCH_SIZE)) {
      SparseFileSet fileSet = createFileSet(batch);
      try (fileSet) {
        fileSet.fetchFooters(null);
        metadata.addAll(readMetadata(fileSet));
      } catch (IOException | SetwiseException e) {
        throw fileSet.translateFailure(e);
      }
    }
    return metadata;
  }

  @Override
  public void rewriteFile(
      Path source, String fileName, Path output, List<DataType> types, RowStream rows) {
    try {
      Path copy =
          ((RemotePath) source).downloadFile(Files.readAttributes(source, RemoteAttributes.class));
      try {
        localFiles.rewriteFile(copy, fileName, output, types, rows);
      } finally {
        Files.delete(copy);
      }
    } catch (IOException e) {
      throw IoErrors.translateException("read", fileName, e);
    }
  }

  @Override
  public void writeFile(Path file, List<String> names, List<DataType> types, RowStream rows) {
    localFiles.writeFile(file, names, types, rows);
  }

  @Override
  public Map<Path, List<RowGroup>> readRowGroups(Map<Path, FileMetadata> files) {
    return localFiles.readRowGroups(files);
  }

  @Override
  public RowStream readRows(
      Path base,
      Map<Path, FileMetadata> files,
      List<ColumnProfile> columns,
      Map<String, Map<String, Object>> partitionValues,
      @Nullable Range<Long> rowNumbers) {
    return localFiles.readRows(base, files, columns, partitionValues, rowNumbers);
  }

  @Override
  public String buildFromItem(
      Path base,
      Map<Path, FileMetadata> files,
      List<ColumnProfile> columns,
      Map<String, Map<String, Object>> partitionValues) {
    return localFiles.buildFromItem(base, files, columns, partitionValues);
  }
}
