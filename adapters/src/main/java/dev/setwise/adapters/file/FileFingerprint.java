package dev.setwise.adapters.file;

import dev.setwise.adapters.remote.RemoteAttributes;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The attributes that detect a change to a file or directory.
 *
 * @param stable whether the modification time was older than the timestamp resolution when the
 *     attributes were read. A second modification within that resolution would not change the
 *     timestamp.
 * @param remoteVersion the attributes of a remote file, under which its content is read
 */
record FileFingerprint(
    long size,
    FileTime modifiedTime,
    @Nullable Object fileKey,
    boolean stable,
    @Nullable RemoteAttributes remoteVersion) {
  private static final long FINE_RESOLUTION_MILLIS = 20;
  private static final long COARSE_RESOLUTION_MILLIS = 2000;

  static FileFingerprint of(BasicFileAttributes attributes) {
    FileTime modifiedTime = attributes.lastModifiedTime();
    if (attributes instanceof RemoteAttributes version) {
      return new FileFingerprint(
          version.size(), modifiedTime, version.fileKey(), version.isStable(), version);
    }
    long resolutionMillis =
        modifiedTime.to(TimeUnit.NANOSECONDS) % 1_000_000_000 == 0
            ? COARSE_RESOLUTION_MILLIS
            : FINE_RESOLUTION_MILLIS;
    boolean stable =
        Math.abs(System.currentTimeMillis() - modifiedTime.toMillis()) > resolutionMillis;
    return new FileFingerprint(attributes.size(), modifiedTime, attributes.fileKey(), stable, null);
  }

  boolean matchesFingerprint(FileFingerprint current) {
    return size == current.size
        && modifiedTime.equals(current.modifiedTime)
        && Objects.equals(fileKey, current.fileKey);
  }

  boolean isProvablyUnchanged(FileFingerprint current) {
    return stable && matchesFingerprint(current);
  }
}
