package dev.setwise.topology;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.catalog.ViewSource;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The views in a directory: {@code sales/top.sql} is the view {@code sales.top}. A file's text and
 * the listing are reused while their modification times, which each call checks, are unchanged.
 */
final class ViewDirectory implements ViewSource {
  private static final String EXTENSION = ".sql";
  private static final int MAX_FILE_BYTES = 64 << 20;
  private static final int MAX_CACHED_VIEWS = 10_000;

  /**
   * The coarsest resolution of a modification time. Two changes within it can have the same time.
   */
  private static final long TIME_RESOLUTION_MILLIS = 2000;

  private record Listing(
      Map<String, List<String>> viewNames, Map<Path, Long> modificationTimes, long listedAtMillis) {
    boolean isCurrent() {
      for (Map.Entry<Path, Long> entry : modificationTimes.entrySet()) {
        if (entry.getValue() > listedAtMillis - TIME_RESOLUTION_MILLIS
            || entry.getKey().toFile().lastModified() != entry.getValue()) {
          return false;
        }
      }
      return true;
    }
  }

  private record CachedView(
      ViewDefinition definition, BasicFileAttributes attributes, long readAtMillis) {
    boolean isCurrent(BasicFileAttributes current) {
      return attributes.lastModifiedTime().toMillis() <= readAtMillis - TIME_RESOLUTION_MILLIS
          && attributes.lastModifiedTime().equals(current.lastModifiedTime())
          && attributes.size() == current.size()
          && Objects.equals(attributes.fileKey(), current.fileKey());
    }
  }

  private final Path directory;
  private final Cache<Path, CachedView> cachedViews = Caches.createBounded(MAX_CACHED_VIEWS);
  private volatile @Nullable Listing cachedListing;

  ViewDirectory(Path directory) {
    this.directory = directory;
  }

  @Override
  public Map<String, List<String>> listViewNames() {
    Listing listing = cachedListing;
    if (listing == null || !listing.isCurrent()) {
      listing = readListing();
      cachedListing = listing;
    }
    return listing.viewNames();
  }

  private Listing readListing() {
    Listing listing = new Listing(new TreeMap<>(), new HashMap<>(), System.currentTimeMillis());
    for (String schema : listEntries(directory, listing)) {
      if (Files.isDirectory(directory.resolve(schema))) {
        List<String> names = new ArrayList<>();
        for (String fileName : listEntries(directory.resolve(schema), listing)) {
          if (fileName.endsWith(EXTENSION)) {
            names.add(fileName.substring(0, fileName.length() - EXTENSION.length()));
          }
        }
        if (!names.isEmpty()) {
          listing.viewNames().put(schema, List.copyOf(new TreeSet<>(names)));
        }
      }
    }
    return listing;
  }

  /** Returns the names of the entries of {@code parent} that are not hidden. */
  private static List<String> listEntries(Path parent, Listing listing) {
    listing.modificationTimes().put(parent, parent.toFile().lastModified());
    List<String> names = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(parent)) {
      for (Path entry : entries) {
        if (!isHidden(entry)) {
          names.add(entry.getFileName().toString());
        }
      }
    } catch (IOException e) {
      throw IoErrors.translateException("list the views in", parent, e);
    }
    return names;
  }

  private static boolean isHidden(Path path) {
    return path.getFileName().toString().startsWith(".");
  }

  @Override
  public @Nullable ViewDefinition readView(String schema, String name) {
    Path file = directory.resolve(schema).resolve(name + EXTENSION);
    try {
      BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
      CachedView view = cachedViews.getIfPresent(file);
      if (view == null || !view.isCurrent(attributes)) {
        if (attributes.size() > MAX_FILE_BYTES) {
          throw new SetwiseException(
              SqlState.PROGRAM_LIMIT_EXCEEDED, file + " has more than 64 MB of SQL");
        } else if (!attributes.isRegularFile()) {
          throw new SetwiseException(SqlState.WRONG_OBJECT_TYPE, file + " is not a regular file");
        }
        long readAtMillis = System.currentTimeMillis();
        view =
            new CachedView(
                new ViewDefinition(schema, name, file.toString(), Files.readString(file)),
                attributes,
                readAtMillis);
        cachedViews.put(file, view);
      }
      return view.definition();
    } catch (NoSuchFileException e) {
      return null;
    } catch (CharacterCodingException e) {
      throw new SetwiseException(SqlState.CHARACTER_NOT_IN_REPERTOIRE, file + " is not UTF-8", e);
    } catch (IOException e) {
      throw IoErrors.translateException("read", file, e);
    }
  }

  @Override
  public List<String> listMisplacedFiles() {
    try (Stream<Path> files = Files.walk(directory)) {
      return files
          .filter(file -> !isHidden(file) && file.toString().endsWith(EXTENSION))
          .filter(
              file -> directory.relativize(file).getNameCount() != 2 && Files.isRegularFile(file))
          .map(Path::toString)
          .sorted()
          .toList();
    } catch (IOException e) {
      throw IoErrors.translateException("list the views in", directory, e);
    }
  }
}
