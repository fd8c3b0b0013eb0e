package dev.setwise.server.lineage;

import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.server.init.SourceUrl;
import dev.setwise.spi.ServerConfig;
import dev.setwise.topology.Context;
import dev.setwise.topology.SchemaBinding;
import io.openlineage.client.utils.DatasetIdentifier;
import io.openlineage.client.utils.jdbc.JdbcDatasetUtils;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Properties;

/**
 * Translates logical table names to OpenLineage's names, which other tools use for the same tables.
 */
record DatasetResolver(Context context) {
  /** Returns the datasets of {@code qualifiedName}: none for a view, and several for a union. */
  List<DatasetIdentifier> resolveTable(String qualifiedName) {
    for (String schemaName : context.listSchemaNames()) {
      if (qualifiedName.startsWith(schemaName + ".")) {
        String table = qualifiedName.substring(schemaName.length() + 1);
        return Objects.requireNonNull(context.getCatalog().findSchema(schemaName))
                .hasContextView(table)
            ? List.of()
            : Objects.requireNonNull(context.findSchema(schemaName)).bindings().stream()
                .map(binding -> resolveDataset(binding, table))
                .toList();
      }
    }
    return List.of();
  }

  private DatasetIdentifier resolveDataset(SchemaBinding binding, String table) {
    ServerConfig server = context.resolveServerConfig(binding.getSiteName());
    if (server.path() instanceof RemotePath directory) {
      // An object's name is its key. The namespace has no user.
      RemoteConfig config = directory.getFileSystem().getConfig();
      String key =
          String.valueOf(
              Objects.requireNonNull(directory.getRoot()).relativize(directory).resolve(table));
      return config.isS3()
          ? new DatasetIdentifier(key, "s3://" + config.host())
          : new DatasetIdentifier("/" + key, "sftp://" + config.host() + ":" + config.port());
    } else if (server.path() != null) {
      return new DatasetIdentifier(server.path().resolve(table).toString(), "file");
    } else if (server.url() == null) {
      return new DatasetIdentifier(
          binding.getPhysicalSchema() + "." + table, "setwise://" + server.name());
    }
    // OpenLineage has no convention for MariaDB, whose clients use that of MySQL.
    String url =
        SourceUrl.parseUrl(server.url())
            .url()
            .replaceFirst("[?].*", "")
            .replaceFirst("^(jdbc:)?postgres(ql)?:", "jdbc:postgresql:")
            .replaceFirst("^(jdbc:)?(mariadb|mysql):", "jdbc:mysql:");
    // The library prepends the database name to this list.
    List<String> nameParts = new ArrayList<>(List.of(binding.getPhysicalSchema(), table));
    return JdbcDatasetUtils.getDatasetIdentifier(url, nameParts, new Properties());
  }
}
