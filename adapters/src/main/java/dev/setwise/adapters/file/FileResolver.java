package dev.setwise.adapters.file;

import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemoteFileSystem;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.File;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Resolves a table name to its files. Rejects names and symbolic links that resolve outside the
 * root directory.
 */
final class FileResolver {
  private static final int MAX_LISTINGS = 10_000;

  /**
   * A directory's visible entries, with an index of them by lower-case name and by lower-case stem.
   */
  private record DirectoryListing(
      FileFingerprint fingerprint, List<String> entries, Map<String, List<String>> entriesByKey) {}

  private final String serverName;
  private final Path configuredPath;
  private volatile Path rootPath;
  private volatile @Nullable Path mirroredRoot;
  private final Map<Path, DirectoryListing> listings = new ConcurrentHashMap<>();

  FileResolver(String serverName, Path path) {
    this.serverName = serverName;
    this.configuredPath = path;
    this.rootPath = path;
  }

  Path getConfiguredPath() {
    return configuredPath;
  }

  /**
   * Sets the root to {@code path}. Symbolic links may then also resolve to files under {@code
   * linkedRoot}.
   */
  void redirectRoot(Path path, @Nullable Path linkedRoot) {
    rootPath = path;
    mirroredRoot = linkedRoot;
  }

  /**
   * Returns the directories that may contain the real paths of the files, or their local copies.
   */
  List<Path> getAllowedRoots() {
    RemoteFileSystem remoteFileSystem = getRemoteFileSystem();
    if (remoteFileSystem != null) {
      return List.of(remoteFileSystem.getTemporaryDirectory());
    }
    Path linkedRoot = mirroredRoot;
    return linkedRoot == null ? List.of(getRoot()) : List.of(getRoot(), linkedRoot);
  }

  private boolean isAllowedLink(Path root, Path link) {
    Path target = toRealPath(link);
    Path linkedRoot = mirroredRoot;
    return target.startsWith(root) || (linkedRoot != null && target.startsWith(linkedRoot));
  }

  /**
   * Returns the real path of the root. It is resolved on each call, because the root may be a
   * symbolic link that is retargeted.
   */
  Path getRoot() {
    try {
      return rootPath.toRealPath();
    } catch (IOException e) {
      throw IoErrors.translateException(
          "open the directory of server " + serverName + ",", rootPath, e);
    }
  }

  /**
   * Returns the root for one resolution. A remote root remembers the listings that are read through
   * it, because each is a round trip.
   */
  Path getCachingRoot() {
    Path root = getRoot();
    return root instanceof RemotePath remoteRoot ? remoteRoot.withListingCache() : root;
  }

  /** Returns the file system of a remote root, or null. It does not connect. */
  @Nullable RemoteFileSystem getRemoteFileSystem() {
    return rootPath instanceof RemotePath remoteRoot ? remoteRoot.getFileSystem() : null;
  }

  private static Path removeListingCache(Path path) {
    return path instanceof RemotePath remotePath ? remotePath.withoutListingCache() : path;
  }

  void createRoot() {
    try {
      if (!Files.isDirectory(rootPath)) {
        Files.createDirectories(rootPath);
      }
    } catch (IOException e) {
      throw IoErrors.translateException("create the directory", rootPath, e);
    }
  }

  List<String> listTableNames(String schema) {
    Path root = getCachingRoot();
    Path directory = resolvePath(root, schema, "");
    DirectoryListing listing = listDirectory(directory);
    Set<String> names = new TreeSet<>();
    for (String entry : listing.entries()) {
      if (FileFormat.isTable(entry)) {
        String stem = FileFormat.getStem(entry);
        names.add(findCandidateEntries(directory, listing, stem).size() == 1 ? stem : entry);
      } else if (FileFormat.of(entry) == null && Files.isDirectory(directory.resolve(entry))) {
        names.add(entry);
      }
    }
    return List.copyOf(names);
  }

  List<String> findMatchingNames(String schema, String name) {
    Path directory = resolvePath(getCachingRoot(), schema, "");
    Set<String> names = new TreeSet<>();
    for (String entry :
        listDirectory(directory).entriesByKey().getOrDefault(toLookupKey(name), List.of())) {
      if (!entry.equalsIgnoreCase(name)) {
        names.add(FileFormat.getStem(entry));
      } else if (FileFormat.of(entry) != null || Files.isDirectory(directory.resolve(entry))) {
        names.add(entry);
      }
    }
    return List.copyOf(names);
  }

  /**
   * Returns the files of table {@code name} in name order, or an empty list if the table does not
   * exist.
   */
  List<SourceFile> findFiles(String schema, String name) {
    Path root = getCachingRoot();
    Path base = resolvePath(root, schema, "");
    List<String> segments = splitPath(name);
    List<SourceFile> files = new ArrayList<>();
    for (int i = 0; i < segments.size(); i++) {
      String segment = segments.get(i);
      boolean isLastSegment = i == segments.size() - 1;
      boolean isFullName = !isLastSegment || name.endsWith("/") || FileFormat.of(segment) != null;
      DirectoryListing listing = isFullName ? lookUpEntry(base, segment) : listDirectory(base);
      if (GlobPattern.isPattern(segment)
          && !listing.entriesByKey().containsKey(toLookupKey(segment))) {
        new FileCollector(root, base, files)
            .collectMatches(base, segments.subList(i, segments.size()));
      } else if (isLastSegment && !name.endsWith("/")) {
        collectNamedFiles(root, base, findCandidateEntries(base, listing, segment), segment, files);
      } else if (listing
          .entriesByKey()
          .getOrDefault(toLookupKey(segment), List.of())
          .contains(segment)) {
        base = base.resolve(segment);
        if (readAttributes(root, base).isDirectory()) {
          if (!isLastSegment) {
            continue;
          }
          new FileCollector(root, base, files).collectDirectory(base);
        }
      }
      break;
    }
    return files;
  }

  private void collectNamedFiles(
      Path root, Path base, List<String> entries, String name, List<SourceFile> files) {
    if (entries.size() > 1) {
      List<String> unambiguousNames =
          entries.stream().map(e -> e.equals(name) ? e + "/" : e).toList();
      throw new SetwiseException(
              SqlState.AMBIGUOUS_ALIAS, "\"" + name + "\" is ambiguous in server " + serverName)
          .withHint("Quote one of \"" + String.join("\", \"", unambiguousNames) + "\".");
    }
    for (String entry : entries) {
      Path path = base.resolve(entry);
      BasicFileAttributes attributes = readAttributes(root, path);
      if (attributes.isDirectory()) {
        new FileCollector(root, path, files).collectDirectory(path);
      } else {
        new FileCollector(root, base, files).addFile(path, attributes);
      }
    }
  }

  /** Returns the entries that match {@code name}: by full name, or otherwise by stem. */
  private static List<String> findCandidateEntries(
      Path directory, DirectoryListing listing, String name) {
    List<String> entries = new ArrayList<>();
    for (String entry : listing.entriesByKey().getOrDefault(toLookupKey(name), List.of())) {
      if (entry.equals(name) && FileFormat.of(entry) != null) {
        return List.of(entry);
      }
      if (entry.equals(name)
          ? Files.isDirectory(directory.resolve(entry))
          : FileFormat.isTable(entry) && FileFormat.getStem(entry).equals(name)) {
        entries.add(entry);
      }
    }
    return List.copyOf(entries);
  }

  /** Collects one table's files. */
  private final class FileCollector {
    private final Path root;
    private final Path base;
    private final List<SourceFile> files;
    private final Set<Object> visitedDirectories = new HashSet<>();

    FileCollector(Path root, Path base, List<SourceFile> files) {
      this.root = root;
      this.base = base;
      this.files = files;
    }

    void collectDirectory(Path directory) {
      // A symbolic link to an ancestor directory would cause a cycle.
      if (visitedDirectories.add(toRealPath(directory))) {
        if (directory instanceof RemotePath remoteDirectory) {
          try {
            remoteDirectory.prefetchTree();
          } catch (IOException e) {
            throw IoErrors.translateException("list", directory, e);
          }
        }
        for (String entry : listDirectory(directory).entries()) {
          Path path = directory.resolve(entry);
          if (FileFormat.isTable(entry) || Files.isDirectory(path)) {
            BasicFileAttributes attributes = readAttributes(root, path);
            if (attributes.isDirectory()) {
              collectDirectory(path);
            } else {
              addFile(path, attributes);
            }
          }
        }
      }
    }

    void collectMatches(Path directory, List<String> patterns) {
      String pattern = patterns.get(0);
      for (String entry : listDirectory(directory).entries()) {
        Path path = directory.resolve(entry);
        if (patterns.size() > 1) {
          if (GlobPattern.matchesName(pattern, entry) && readAttributes(root, path).isDirectory()) {
            collectMatches(path, patterns.subList(1, patterns.size()));
          }
        } else if ((FileFormat.of(pattern) == null
                ? FileFormat.isTable(entry)
                : FileFormat.of(entry) != null)
            && GlobPattern.matchesName(pattern, entry)) {
          addFile(path, readAttributes(root, path));
        }
      }
    }

    void addFile(Path path, BasicFileAttributes attributes) {
      if (attributes.isRegularFile()) {
        files.add(
            new SourceFile(
                removeListingCache(path),
                getRelativeName(root, path),
                removeListingCache(base),
                getRelativeName(base, path),
                FileFingerprint.of(attributes)));
      }
    }
  }

  static String getRelativeName(Path directory, Path path) {
    return path.subpath(directory.getNameCount(), path.getNameCount())
        .toString()
        .replace(File.separatorChar, '/');
  }

  /** Returns the path of {@code name} in {@code schema}. The path need not exist. */
  Path resolvePath(Path root, String schema, String name) {
    Path path = root;
    List<String> segments = splitPath(schema);
    segments.addAll(splitPath(name));
    for (String segment : segments) {
      try {
        path = path.resolve(segment);
      } catch (InvalidPathException e) {
        throw new SetwiseException(
                SqlState.INVALID_NAME,
                "\"" + segment + "\" is not a valid file name on this file system",
                e)
            .withHint("Names outside ASCII need a UTF-8 locale, such as LC_ALL=C.UTF-8.");
      }
      boolean mayBeLink = !(path instanceof RemotePath remotePath && remotePath.isInObjectStore());
      if (!path.startsWith(root)
          || (mayBeLink && Files.isSymbolicLink(path) && !isAllowedLink(root, path))) {
        throw createOutsideRootError(segment);
      }
    }
    return path;
  }

  private List<String> splitPath(String name) {
    List<String> segments = new ArrayList<>();
    for (String segment : name.replace(File.separatorChar, '/').split("/", -1)) {
      if (segment.equals("..") || name.startsWith("/")) {
        throw createOutsideRootError(name);
      }
      if (!segment.isEmpty() && !segment.equals(".")) {
        segments.add(segment);
      }
    }
    return segments;
  }

  /** Returns the attributes of {@code path}, whose parent must be under {@code root}. */
  private BasicFileAttributes readAttributes(Path root, Path path) {
    try {
      BasicFileAttributes linkAttributes =
          Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      if (!linkAttributes.isSymbolicLink()) {
        return linkAttributes;
      }
      if (!isAllowedLink(root, path)) {
        throw createOutsideRootError(getRelativeName(root, path));
      }
      return Files.readAttributes(path, BasicFileAttributes.class);
    } catch (IOException e) {
      throw IoErrors.translateException("read", path, e);
    }
  }

  private static Path toRealPath(Path path) {
    try {
      return path.toRealPath();
    } catch (IOException e) {
      throw IoErrors.translateException("read", path, e);
    }
  }

  private SetwiseException createOutsideRootError(String name) {
    return new SetwiseException(
        SqlState.INSUFFICIENT_PRIVILEGE,
        "\"" + name + "\" resolves outside the directory of server " + serverName);
  }

  /**
   * Returns a listing that has {@code entry} if {@code directory} does. A remote directory is
   * listed only if it lacks the entry, so that a loop over its files takes linear time.
   */
  private DirectoryListing lookUpEntry(Path directory, String entry) {
    return directory instanceof RemotePath
            && !isHidden(entry)
            && !GlobPattern.isPattern(entry)
            && Files.exists(directory.resolve(entry), LinkOption.NOFOLLOW_LINKS)
        ? indexEntries(List.of(entry), FileFingerprint.of(RemoteAttributes.DIRECTORY))
        : listDirectory(directory);
  }

  private DirectoryListing listDirectory(Path directory) {
    try {
      // A remote directory's modification time does not show whether its entries have changed.
      if (directory instanceof RemotePath) {
        return readListing(directory, FileFingerprint.of(RemoteAttributes.DIRECTORY));
      }
      FileFingerprint fingerprint =
          FileFingerprint.of(Files.readAttributes(directory, BasicFileAttributes.class));
      DirectoryListing listing = listings.get(directory);
      if (listing == null || !listing.fingerprint().isProvablyUnchanged(fingerprint)) {
        if (listings.size() > MAX_LISTINGS) {
          listings.clear();
        }
        listing = readListing(directory, fingerprint);
        listings.put(directory, listing);
      }
      return listing;
    } catch (NoSuchFileException e) {
      throw IoErrors.translateException("open the directory", directory, e);
    } catch (IOException e) {
      throw IoErrors.translateException("list", directory, e);
    } catch (DirectoryIteratorException e) {
      throw IoErrors.translateException("list", directory, Objects.requireNonNull(e.getCause()));
    }
  }

  private static DirectoryListing readListing(Path directory, FileFingerprint fingerprint)
      throws IOException {
    List<String> entries = new ArrayList<>();
    try (DirectoryStream<Path> paths = Files.newDirectoryStream(directory)) {
      for (Path path : paths) {
        String entry = path.getFileName().toString();
        if (!isHidden(entry)) {
          entries.add(entry);
        }
      }
    }
    Collections.sort(entries);
    return indexEntries(entries, fingerprint);
  }

  private static DirectoryListing indexEntries(List<String> entries, FileFingerprint fingerprint) {
    Map<String, List<String>> entriesByKey = new HashMap<>();
    for (String entry : entries) {
      indexEntry(entriesByKey, entry, entry);
      if (FileFormat.isTable(entry)) {
        indexEntry(entriesByKey, FileFormat.getStem(entry), entry);
      }
    }
    return new DirectoryListing(fingerprint, entries, entriesByKey);
  }

  /**
   * Returns whether {@code entry} is a dot file, or the ~$ lock file that Excel creates for an open
   * workbook.
   */
  static boolean isHidden(String entry) {
    return entry.startsWith(".") || entry.startsWith("~$");
  }

  private static void indexEntry(
      Map<String, List<String>> entriesByKey, String name, String entry) {
    entriesByKey.putIfAbsent(toLookupKey(name), new ArrayList<>(1));
    Objects.requireNonNull(entriesByKey.get(toLookupKey(name))).add(entry);
  }

  private static String toLookupKey(String name) {
    return name.toLowerCase(Locale.ROOT);
  }
}
