package dev.setwise.planner.newfiles;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.parse.NewFilesClause;
import dev.setwise.spi.FileInventory;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.topology.LogicalSchema;
import dev.setwise.topology.SchemaBinding;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/** The resolved schemas of a {@link NewFilesClause}. Resolution opens and changes no file. */
public final class DropDirectory {
  private static final int MAX_SAMPLE_COUNT = 5;

  /** A logical schema at a directory site. */
  record DirectorySchema(String name, Site site, String physicalSchema) {
    Path resolveDirectory() {
      return ((FileInventory) site).resolveDirectory(physicalSchema);
    }
  }

  final DirectorySchema source;
  final @Nullable DirectorySchema archive;
  final @Nullable DirectorySchema quarantine;
  private final String pattern;

  public DropDirectory(NewFilesClause clause, TableResolver catalog) {
    catalog.getCatalog().getScope().requireAllGrants("NEW FILES");
    if (clause.files().names.size() != 2) {
      throw new SetwiseException(
              SqlState.SYNTAX_ERROR, "NEW FILES requires a schema and a file name or pattern")
          .withHint("Quote the pattern: inbox.\"sales_*.csv\".");
    }
    pattern = clause.getPattern();
    boolean movesFiles = clause.archiveSchema() != null || clause.rejectSchema() != null;
    source = resolveSchema(catalog, clause.files(), movesFiles);
    archive = resolveDestination(catalog, clause.archiveSchema());
    quarantine = resolveDestination(catalog, clause.rejectSchema());
  }

  private @Nullable DirectorySchema resolveDestination(
      TableResolver catalog, @Nullable SqlIdentifier name) {
    DirectorySchema schema = name == null ? null : resolveSchema(catalog, name, true);
    if (schema != null
        && schema.site instanceof FileInventory
        && schema.resolveDirectory().equals(source.resolveDirectory())) {
      throw new SetwiseException(
              SqlState.INVALID_PARAMETER_VALUE,
              "cannot move files from "
                  + source.name
                  + " to "
                  + schema.name
                  + ", which is the same directory")
          .withHint("Bind the schema to a subdirectory, as in archive: drop.old.");
    }
    return schema;
  }

  private static DirectorySchema resolveSchema(
      TableResolver catalog, SqlIdentifier name, boolean isChanged) {
    LogicalSchema schema = catalog.resolveSchema(Identifier.of(name, 0));
    SchemaBinding binding = schema.bindings().getFirst();
    Site site = binding.getSite();
    if (schema.bindings().size() > 1 || !site.getProfile().isFileSite()) {
      throw new SetwiseException(
              SqlState.WRONG_OBJECT_TYPE,
              "NEW FILES requires schema " + schema.name() + " to be one directory")
          .withHint(catalog.describeSchemaBindings(schema.name()));
    } else if (isChanged && site.getProfile().readOnly()) {
      throw new SetwiseException(
              SqlState.READ_ONLY_SQL_TRANSACTION,
              "cannot move files, because server " + site.getName() + " is read-only")
          .withHint(catalog.describeSchemaBindings(schema.name()));
    }
    return new DirectorySchema(schema.name(), site, binding.getPhysicalSchema());
  }

  /** Returns the site, physical schema and name of the pattern as a table. */
  public List<String> getPatternKey() {
    return List.of(source.site.getName(), source.physicalSchema, pattern);
  }

  /** Returns the logical name of {@code file}, such as {@code inbox.sales_1.csv}. */
  public String qualifyName(String file) {
    return source.name + "." + file;
  }

  /** Returns the matching files in name order, except those that earlier runs have moved. */
  List<FileState> listFiles() {
    Path directory = source.resolveDirectory();
    List<Path> nestedDestinations =
        Stream.of(archive, quarantine)
            .filter(Objects::nonNull)
            .map(DirectorySchema::resolveDirectory)
            .filter(destination -> destination.startsWith(directory))
            .toList();
    List<FileState> files = listFiles(source);
    files.removeIf(file -> nestedDestinations.stream().anyMatch(file.path()::startsWith));
    return files;
  }

  private List<FileState> listFiles(DirectorySchema schema) {
    List<FileState> files = new ArrayList<>();
    ((FileInventory) schema.site)
        .listFiles(schema.physicalSchema, pattern)
        .forEach((name, path) -> {
          FileState file = FileState.readState(name, path);
          if (file != null && !name.equals(FileLedger.FILE_NAME)) {
            files.add(file);
          }
        });
    return files;
  }

  /**
   * Returns the profiles of a few recent files, against which the loop's body can be bound. The
   * stream opens a file only when its profile is requested, and omits unreadable files.
   */
  public Stream<TableProfile> streamSamples(boolean includesArchive) {
    List<Supplier<@Nullable TableProfile>> samples = new ArrayList<>();
    if (source.site instanceof FileInventory) {
      addSamples(source, listFiles(), samples);
      if (includesArchive && archive != null && Files.isDirectory(archive.resolveDirectory())) {
        addSamples(archive, listFiles(archive), samples);
      }
    }
    return samples.stream().map(Supplier::get).filter(Objects::nonNull);
  }

  private static void addSamples(
      DirectorySchema schema,
      List<FileState> files,
      List<Supplier<@Nullable TableProfile>> samples) {
    files.sort(Comparator.comparing(FileState::modifiedTime).reversed());
    for (FileState file : files.subList(0, Math.min(files.size(), MAX_SAMPLE_COUNT))) {
      samples.add(() -> {
        try {
          return schema.site.findTable(schema.physicalSchema, file.name());
        } catch (SetwiseException _) {
          CancellationToken.throwIfCancelled();
          return null;
        }
      });
    }
  }
}
