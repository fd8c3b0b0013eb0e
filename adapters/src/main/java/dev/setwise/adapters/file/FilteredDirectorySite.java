package dev.setwise.adapters.file;

import dev.setwise.adapters.file.PartitionColumns.PartitionColumn;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.Notice;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A view of a directory whose tables omit files or lines.
 *
 * @param filter the condition that a file's path must be able to satisfy; null for all files
 */
record FilteredDirectorySite(
    DirectorySite directory, @Nullable RowFilter filter, boolean skipsMalformedLines)
    implements Site {
  @Override
  public @Nullable TableProfile findTable(String schema, String name) {
    List<SourceFile> files = directory.fileResolver.findFiles(schema, name);
    if (files.isEmpty() || filter == null) {
      return readAllFiles(schema, name);
    }
    List<PartitionColumn> partitionColumns = directory.getPartitionColumns(files);
    CachedTable.TableVersion version =
        directory.getCurrentVersion(
            schema,
            name,
            new FileSelection(
                PartitionColumns.createFileTest(partitionColumns, filter), skipsMalformedLines));
    // All files are read if none is selected, if the others may resolve an ambiguous format, or if
    // a column of the files takes precedence over a partition key.
    return version == null
            || version.partitionColumns().size() < partitionColumns.size()
            || version.parts().stream()
                .flatMap(part -> part.sources().stream())
                .anyMatch(TextTableProfiler.ColumnSource::isAmbiguous)
        ? readAllFiles(schema, name)
        : version.profile();
  }

  private @Nullable TableProfile readAllFiles(String schema, String name) {
    CachedTable.TableVersion version =
        directory.getCurrentVersion(
            schema, name, new FileSelection(_ -> true, skipsMalformedLines));
    return version == null ? null : version.profile();
  }

  @Override
  public List<String> findTableNamesIgnoringCase(String schema, String name) {
    return directory.findTableNamesIgnoringCase(schema, name);
  }

  @Override
  public @Nullable TableProfile describeFilePaths(String schema, String name) {
    return directory.describeFilePaths(schema, name);
  }

  @Override
  public Site withFileFilter(RowFilter newFilter) {
    return new FilteredDirectorySite(directory, newFilter, skipsMalformedLines);
  }

  @Override
  public String getName() {
    return directory.getName();
  }

  @Override
  public SiteProfile getProfile() {
    return directory.getProfile();
  }

  @Override
  public String getDefaultSchema() {
    return directory.getDefaultSchema();
  }

  @Override
  public List<String> listTableNames(String schema) {
    return directory.listTableNames(schema);
  }

  @Override
  public List<Notice> getNotices(TableProfile table) {
    return directory.getNotices(table);
  }

  @Override
  public void invalidateMetadata() {
    directory.invalidateMetadata();
  }

  @Override
  public SiteSession openSession(boolean writable) {
    return directory.openSession(writable);
  }

  @Override
  public void close() {
    // The context owns the directory.
  }
}
