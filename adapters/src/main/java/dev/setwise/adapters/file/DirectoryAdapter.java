package dev.setwise.adapters.file;

import com.google.common.collect.Sets;
import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.spi.Adapter;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.Site;
import java.util.Set;

/** Opens a {@link DirectorySite} for each server that is configured with a {@code path}. */
public final class DirectoryAdapter implements Adapter {
  @Override
  public boolean accepts(ServerConfig server) {
    return server.path() != null;
  }

  @Override
  public Set<String> options() {
    return Sets.union(Set.of("files"), RemoteConfig.listOptionNames());
  }

  @Override
  public Site open(ServerConfig server) {
    return new DirectorySite(server);
  }
}
