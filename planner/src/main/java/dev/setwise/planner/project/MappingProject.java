package dev.setwise.planner.project;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import dev.setwise.core.catalog.ViewSource;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.io.IOException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** A list of parsed mappings, with the tables that each one reads and writes. */
public final class MappingProject {
  /** One mapping. Its {@code index} is its position in the project's list. */
  record Mapping(int index, Path file, TableUsage usage) {}

  /** One table that one mapping writes. */
  record Writer(Mapping mapping, TableUsage.Write write) {}

  final TableNameResolver resolver;
  final List<Mapping> mappings = new ArrayList<>();
  private final ListMultimap<String, Writer> writersByStem =
      MultimapBuilder.linkedHashKeys().arrayListValues().build();

  private MappingProject(
      Context context, Map<Path, ParsedMapping> parsedMappings, Map<String, String> parameters) {
    resolver = new TableNameResolver(context);
    Map<String, Object> values = new HashMap<>(context.getParameters());
    values.putAll(parameters);
    // REPLICATE also copies the tables that other mappings create, which may be REPLICATEs.
    boolean hasNewTables;
    do {
      mappings.clear();
      writersByStem.clear();
      parsedMappings.forEach((file, mapping) ->
          addMapping(file, TableUsageAnalyzer.analyzeMapping(mapping, resolver, values)));
      hasNewTables = false;
      for (Writer writer : writersByStem.values()) {
        hasNewTables |= resolver.declareTable(writer.write().table());
      }
    } while (hasNewTables);
  }

  private void addMapping(Path file, TableUsage usage) {
    Mapping mapping = new Mapping(mappings.size(), file, usage);
    mappings.add(mapping);
    usage
        .writes()
        .forEach(write -> writersByStem.put(write.table().getStem(), new Writer(mapping, write)));
  }

  /**
   * Reads the .sql files in {@code directory} and its subdirectories, in name order. Hidden files,
   * views, and files that a mapping includes are not mappings.
   */
  static MappingProject readDirectory(
      Context context, Path directory, Map<String, String> parameters) {
    Set<Path> viewFiles = new HashSet<>();
    ViewSource views = context.getCatalog().getViews();
    views.readAllViews().forEach(view -> viewFiles.add(toRealPath(Path.of(view.file()))));
    views.listMisplacedFiles().forEach(file -> viewFiles.add(toRealPath(Path.of(file))));
    List<Path> files = listSqlFiles(directory);
    files.removeIf(file -> viewFiles.contains(toRealPath(file)));
    Map<Path, ParsedMapping> parsedMappings = new LinkedHashMap<>();
    Map<Path, SetwiseException> syntaxErrors = new LinkedHashMap<>();
    Set<Path> includedFiles = new HashSet<>();
    for (Path file : files) {
      CancellationToken.throwIfCancelled();
      try {
        ParsedMapping mapping = ParsedMapping.readFile(file, context.getDialect());
        parsedMappings.put(file, mapping);
        mapping.getAllSteps().stream()
            .map(step -> Objects.requireNonNull(step.getPosition()).file())
            .distinct()
            .filter(source -> !source.equals(mapping.name()))
            .forEach(source -> includedFiles.add(toRealPath(Path.of(source))));
      } catch (SetwiseException e) {
        // An included file may be valid only in the dialect of the mapping that includes it.
        syntaxErrors.put(file, e);
      }
    }
    syntaxErrors.forEach((file, error) -> {
      if (!includedFiles.contains(toRealPath(file))) {
        throw error;
      }
    });
    parsedMappings.keySet().removeIf(file -> includedFiles.contains(toRealPath(file)));
    if (parsedMappings.isEmpty()) {
      throw new SetwiseException(
          SqlState.UNDEFINED_FILE, "directory " + directory + " contains no mapping (.sql file)");
    }
    return new MappingProject(context, parsedMappings, parameters);
  }

  private static List<Path> listSqlFiles(Path directory) {
    List<Path> files = new ArrayList<>();
    try {
      Files.walkFileTree(
          directory,
          Set.of(FileVisitOption.FOLLOW_LINKS),
          Integer.MAX_VALUE,
          new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult preVisitDirectory(Path path, BasicFileAttributes attributes) {
              return isHidden(path) && !path.equals(directory)
                  ? FileVisitResult.SKIP_SUBTREE
                  : FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFile(Path path, BasicFileAttributes attributes) {
              if (!isHidden(path) && path.toString().toLowerCase(Locale.ROOT).endsWith(".sql")) {
                files.add(path);
              }
              return FileVisitResult.CONTINUE;
            }
          });
    } catch (IOException e) {
      throw IoErrors.translateException("list the mappings in", directory, e);
    }
    Collections.sort(files);
    // Two links to one file are one mapping.
    Set<Path> realPaths = new HashSet<>();
    files.removeIf(file -> !realPaths.add(toRealPath(file)));
    return files;
  }

  private static boolean isHidden(Path path) {
    return String.valueOf(path.getFileName()).startsWith(".");
  }

  static Path toRealPath(Path file) {
    try {
      return file.toRealPath();
    } catch (IOException missing) {
      // Reading the file reports the error.
      return file.toAbsolutePath().normalize();
    }
  }

  /** Returns a warning for each of {@code files} that reads a table which a later one writes. */
  public static List<Notice> checkOrder(
      Context context, List<Path> files, Map<String, String> parameters) {
    Map<Path, ParsedMapping> parsedMappings = new LinkedHashMap<>();
    MappingProject project;
    try {
      files.forEach(
          file -> parsedMappings.put(file, ParsedMapping.readFile(file, context.getDialect())));
      project = new MappingProject(context, parsedMappings, parameters);
    } catch (SetwiseException invalidSql) {
      // The run reports the error.
      return List.of();
    }
    Set<Notice> notices = new LinkedHashSet<>();
    for (Mapping reader : project.mappings) {
      for (TableUsage.Read read : reader.usage().reads()) {
        for (Writer writer : project.findWriters(read.table())) {
          TableName table = writer.write().table();
          if (writer.mapping().index() > reader.index()
              && (read.isCertain() || !read.table().isPattern())
              && !reader.usage().writesTable(table)) {
            notices.add(
                Notice.of(
                    "%s reads %s before %s writes it. Name their directory to run them in dependency order."
                        .formatted(reader.file(), table.label(), writer.mapping().file())));
          }
        }
      }
    }
    return List.copyOf(notices);
  }

  /** Returns the writes to {@code table}, in the order of the mappings. */
  List<Writer> findWriters(TableName table) {
    return (table.isPattern() ? writersByStem.values() : writersByStem.get(table.getStem()))
        .stream().filter(writer -> table.matchesTarget(writer.write().table())).toList();
  }
}
