package dev.setwise.adapters.file;

import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.zip.ZipFile;

/**
 * One file of a table.
 *
 * @param name the path relative to the server's directory, used for option matching and in errors
 * @param baseDirectory the directory against which the table name was resolved
 * @param label the path relative to {@code baseDirectory}, which is the value of {@code _file}
 */
record SourceFile(
    Path path,
    String name,
    Path baseDirectory,
    String label,
    FileFingerprint fingerprint,
    LineMask mask) {
  SourceFile(
      Path path, String name, Path baseDirectory, String label, FileFingerprint fingerprint) {
    this(path, name, baseDirectory, label, fingerprint, LineMask.NONE);
  }

  SourceFile withMask(LineMask newMask) {
    return new SourceFile(path, name, baseDirectory, label, fingerprint, newMask);
  }

  FileFormat getFormat() {
    FileFormat format = Objects.requireNonNull(FileFormat.of(name));
    if (format != FileFormat.ARCHIVE) {
      return format;
    }
    try {
      String entry = CompressionCodec.findZipEntry(this);
      FileFormat entryFormat = FileFormat.of(entry + ".zip");
      if (entryFormat == null || entryFormat == FileFormat.ARCHIVE) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                name + " contains " + entry + ", which is not a text format")
            .withHint("Extract the archive, and query its file.");
      }
      return entryFormat;
    } catch (IOException e) {
      throw IoErrors.translateException("read", name, e);
    }
  }

  /** Returns the listed attributes of this file, which must be remote. */
  RemoteAttributes getRemoteVersion() {
    return Objects.requireNonNull(fingerprint.remoteVersion());
  }

  /** Opens the stored bytes. */
  InputStream openInput() throws IOException {
    return path instanceof RemotePath remotePath
        ? remotePath.openVersion(getRemoteVersion())
        : Files.newInputStream(path);
  }

  /** Opens this file as a ZIP archive. Latin-1 decodes every entry name without the UTF-8 flag. */
  ZipFile openZipFile() throws IOException {
    RemotePath.LocalOpener<ZipFile> opener =
        localFile -> new ZipFile(localFile.toFile(), StandardCharsets.ISO_8859_1);
    return path instanceof RemotePath remotePath
        ? remotePath.openLocalCopy(getRemoteVersion(), opener)
        : opener.openFile(path);
  }

  boolean isProvablyUnchanged(SourceFile current) {
    return path.equals(current.path) && fingerprint.isProvablyUnchanged(current.fingerprint);
  }

  /**
   * Throws if the file has changed since it was listed, because the data read may then mix two
   * versions.
   */
  void checkUnchanged() {
    // The download of a local copy has verified its version.
    if (path instanceof RemotePath && !RemotePath.isStreamed(getRemoteVersion())) {
      return;
    }
    try {
      if (!fingerprint.matchesFingerprint(
          FileFingerprint.of(Files.readAttributes(path, BasicFileAttributes.class)))) {
        throw FileErrors.createFileChangedError(name);
      }
    } catch (IOException e) {
      throw FileErrors.createFileChangedError(name);
    }
  }
}
