package dev.setwise.planner.snapshot;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A temporary copy of a snapshot's context. Each database schema becomes a SQLite file with the
 * saved tables and keys, loaded from {@code DIRECTORY/schema/table.csv}. Each file schema becomes a
 * copy of {@code DIRECTORY/schema}, so that a mapping cannot modify the fixtures.
 */
public final class FixtureEnvironment implements AutoCloseable {
  private final Path tempDirectory;

  public FixtureEnvironment() {
    try {
      this.tempDirectory = Files.createTempDirectory("setwise-fixtures");
    } catch (IOException e) {
      throw createSetupError(e);
    }
  }

  public Context openContext(ContextSnapshot snapshot, Path directory) {
    Map<String, String> pathsBySchema = new LinkedHashMap<>();
    Map<String, Path> fixtureDirectories = new LinkedHashMap<>();
    try (Stream<Path> entries = Files.list(directory)) {
      for (Path schema : entries.filter(Files::isDirectory).toList()) {
        if (!snapshot.schemas().containsKey(schema.getFileName().toString())) {
          throw new SetwiseException(
              SqlState.INVALID_SCHEMA_NAME,
              "the snapshot has no schema for the fixtures in " + schema);
        }
      }
      for (Map.Entry<String, List<ContextSnapshot.SchemaSnapshot>> schema :
          snapshot.schemas().entrySet()) {
        ContextSnapshot.SchemaSnapshot physicalSchema = schema.getValue().get(0);
        Path source = directory.resolve(schema.getKey());
        Path schemaPath = tempDirectory.resolve("schema" + pathsBySchema.size());
        if (Objects.requireNonNull(snapshot.servers().get(physicalSchema.server)).engine()
            == null) {
          copyDirectory(source, schemaPath);
        } else {
          createTables(schemaPath, physicalSchema.tables.values());
          fixtureDirectories.put(schema.getKey(), source);
        }
        pathsBySchema.put(schema.getKey(), schemaPath.toString());
      }
    } catch (IOException | SQLException e) {
      throw createSetupError(e);
    }
    Context context = Topology.of(pathsBySchema, snapshot.toContextSettings()).openContext(null);
    try {
      fixtureDirectories.forEach((schema, source) -> loadFixtures(context, schema, source));
      return context;
    } catch (RuntimeException e) {
      context.close();
      throw e;
    }
  }

  private static void copyDirectory(Path sourceDirectory, Path targetDirectory) throws IOException {
    if (!Files.exists(sourceDirectory)) {
      Files.createDirectory(targetDirectory);
      return;
    }
    try (Stream<Path> files = Files.walk(sourceDirectory)) {
      for (Path file : files.toList()) {
        Files.copy(file, targetDirectory.resolve(sourceDirectory.relativize(file).toString()));
      }
    }
  }

  /**
   * Creates {@code tables} without NOT NULL constraints, because a snapshot lacks the defaults that
   * would satisfy them.
   */
  private static void createTables(Path file, Collection<TableProfile> tables) throws SQLException {
    try (Connection connection = DriverManager.getConnection("jdbc:sqlite:" + file.toUri());
        Statement statement = connection.createStatement()) {
      connection.setAutoCommit(false);
      for (TableProfile table : tables) {
        StringJoiner ddl =
            new StringJoiner(
                ", ", "CREATE TABLE " + Identifiers.quoteName(table.name()) + " (", ")");
        table
            .columns()
            .forEach(column ->
                ddl.add(Identifiers.quoteName(column.name()) + " " + toSqliteType(column.type())));
        for (IndexProfile index : table.indexes()) {
          if (index.unique()) {
            String key =
                index.columns().stream()
                    .map(Identifiers::quoteName)
                    .collect(Collectors.joining(", "));
            ddl.add((index.primary() ? "PRIMARY KEY (" : "UNIQUE (") + key + ")");
          }
        }
        statement.execute(ddl.toString());
      }
      connection.commit();
    }
  }

  private static String toSqliteType(DataType type) {
    return switch (type.kind()) {
      case ENUM, OTHER, INTERVAL -> "text";
      default -> type.toString();
    };
  }

  private static void loadFixtures(Context context, String schema, Path directory) {
    if (!Files.exists(directory)) {
      return;
    }
    PhysicalSchema target =
        Objects.requireNonNull(context.getCatalog().findSchema(schema)).getFirstPhysicalSchema();
    try (FixtureDirectory fixtureDirectory = new FixtureDirectory(directory, context.getZone())) {
      for (String name : fixtureDirectory.listTableNames()) {
        TableProfile table = target.findTable(name);
        if (table == null) {
          throw new SetwiseException(
              SqlState.UNDEFINED_TABLE,
              "the snapshot has no table for the fixture " + directory.resolve(name));
        }
        FixtureDirectory.FixtureRows rows = fixtureDirectory.readFixture(name, table.columns());
        try (SiteSession session = target.getSite().openSession(true)) {
          session.loadRows(table, rows.columns(), RowStream.of(List.of(rows.batch())));
          session.commitTransaction();
        }
      }
    }
  }

  private static SetwiseException createSetupError(Exception e) {
    return new SetwiseException(SqlState.IO_ERROR, "cannot set up the fixtures: " + e, e);
  }

  @Override
  public void close() {
    try {
      if (Files.exists(tempDirectory)) {
        MoreFiles.deleteRecursively(tempDirectory, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
