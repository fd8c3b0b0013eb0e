package dev.setwise.adapters.file;

import dev.setwise.adapters.remote.RemoteOverlay;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.adapters.scratch.ScratchDirectory;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Closeables;
import dev.setwise.core.error.IoErrors;
import dev.setwise.spi.FileSandbox;
import dev.setwise.spi.Site;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Mirrors directories as trees of symbolic links to their files. A commit renames a new file over
 * the link, and so never changes the real file. A mirror is at its directory's absolute path inside
 * one scratch directory, so sites whose directories overlap see each other's files. A remote
 * directory gets a {@link RemoteOverlay} instead.
 */
final class MirrorSandbox implements FileSandbox {
  private final List<RemoteOverlay> overlays = new ArrayList<>();
  private @Nullable ScratchDirectory scratchDirectory;
  private final Set<DirectorySite> redirectedSites = new HashSet<>();

  /**
   * Creates the scratch directory in {@code parentDirectory}, which must be a site's directory,
   * because staging can read Parquet files only there.
   */
  private void createScratchDirectory(Path parentDirectory) {
    try {
      scratchDirectory = ScratchDirectory.createDirectory(parentDirectory, ".setwise-");
    } catch (IOException e) {
      throw IoErrors.translateException("write in", parentDirectory, e);
    }
    scratchDirectory.removeAbandoned();
  }

  @Override
  public void redirectSite(Site target, Collection<Site> otherSites) {
    FileResolver targetResolver = ((DirectorySite) target).fileResolver;
    List<Site> sites = Stream.concat(Stream.of(target), otherSites.stream()).toList();
    if (targetResolver.getConfiguredPath() instanceof RemotePath remoteRoot) {
      if (!isRedirected(target)) {
        overlaySites(new RemoteOverlay(remoteRoot), sites);
      }
      return;
    }
    if (scratchDirectory == null) {
      targetResolver.createRoot();
      createScratchDirectory(targetResolver.getRoot());
    }
    Path targetRoot = resolveRoot((DirectorySite) target);
    for (Site site : sites) {
      if (site instanceof DirectorySite directorySite
          && directorySite.fileResolver.getRemoteFileSystem() == null
          && !isRedirected(site)) {
        Path root = resolveRoot(directorySite);
        if (root.startsWith(targetRoot) || targetRoot.startsWith(root)) {
          mirrorSite(directorySite, root);
        }
      }
    }
  }

  /** Redirects those of {@code sites} that are on the server of {@code overlay}. */
  private void overlaySites(RemoteOverlay overlay, List<Site> sites) {
    overlays.add(overlay);
    for (Site site : sites) {
      if (site instanceof DirectorySite directorySite
          && directorySite.fileResolver.getConfiguredPath() instanceof RemotePath root) {
        RemotePath overlayRoot = overlay.redirectPath(root);
        if (overlayRoot != null && redirectedSites.add(directorySite)) {
          switchRoot(directorySite, overlayRoot, null);
        }
      }
    }
  }

  private void mirrorSite(DirectorySite site, Path root) {
    try {
      if (Files.isDirectory(root)) {
        mirrorDirectory(root);
      }
    } catch (IOException e) {
      throw IoErrors.translateException("mirror, for the dry run,", root, e);
    }
    redirectedSites.add(site);
    switchRoot(site, getMirrorPath(root), root);
  }

  private static Path resolveRoot(DirectorySite site) {
    return resolveRealPath(site.fileResolver.getConfiguredPath().toAbsolutePath());
  }

  /**
   * Returns the real path of {@code path}, even if it is a directory that the run has not created
   * yet.
   */
  private static Path resolveRealPath(Path path) {
    try {
      return path.toRealPath();
    } catch (IOException missing) {
      Path parent = path.getParent();
      return parent == null
          ? path
          : resolveRealPath(parent).resolve(path.getFileName()).normalize();
    }
  }

  private Path getMirrorPath(Path realPath) {
    return Objects.requireNonNull(scratchDirectory)
        .getDataPath()
        .resolve(Objects.requireNonNull(realPath.getRoot()).relativize(realPath));
  }

  /**
   * Mirrors {@code directory} recursively. Existing mirror entries are kept, because the dry run
   * may have written them.
   */
  private void mirrorDirectory(Path directory) throws IOException {
    Files.createDirectories(getMirrorPath(directory));
    try (DirectoryStream<Path> entries =
        Files.newDirectoryStream(
            directory, path -> !FileResolver.isHidden(path.getFileName().toString()))) {
      for (Path entry : entries) {
        CancellationToken.throwIfCancelled();
        if (Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)) {
          mirrorDirectory(entry);
        } else if (!Files.exists(getMirrorPath(entry), LinkOption.NOFOLLOW_LINKS)) {
          linkEntry(entry);
        }
      }
    } catch (AccessDeniedException unreadable) {
      // An unreadable directory, such as lost+found, stays empty in the mirror.
    }
  }

  private void linkEntry(Path entry) throws IOException {
    // A link to the real directory would allow writes to modify it.
    Path target = Files.isDirectory(entry) ? getMirrorPath(entry.toRealPath()) : entry;
    try {
      Files.createSymbolicLink(getMirrorPath(entry), target);
    } catch (UnsupportedOperationException | IOException linksUnavailable) {
      if (!Files.isRegularFile(entry, LinkOption.NOFOLLOW_LINKS)) {
        throw linksUnavailable;
      }
      Files.copy(entry, getMirrorPath(entry));
    }
  }

  /**
   * Sets the root of {@code site} to {@code root}. Also closes the site's staging engine, which may
   * access only the old root.
   */
  private static void switchRoot(DirectorySite site, Path root, @Nullable Path linkedRoot) {
    site.close();
    site.fileResolver.redirectRoot(root, linkedRoot);
    site.invalidateMetadata();
  }

  @Override
  public boolean isRedirected(Site site) {
    return redirectedSites.contains(site);
  }

  @Override
  public void close() {
    try {
      Closeables.closeAll(
          redirectedSites, site -> switchRoot(site, site.fileResolver.getConfiguredPath(), null));
    } finally {
      overlays.forEach(RemoteOverlay::close);
      if (scratchDirectory != null) {
        scratchDirectory.deleteDirectory();
      }
    }
  }
}
