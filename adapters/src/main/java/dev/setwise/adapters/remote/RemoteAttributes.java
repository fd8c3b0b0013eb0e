package dev.setwise.adapters.remote;

import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The attributes of a remote file, which also identify a version of its content.
 *
 * @param modifiedSeconds whole seconds, because an S3 listing can be more precise than a HEAD
 * @param entityTag the ETag of an object, or null
 * @param isStable whether any later modification changes these attributes
 */
public record RemoteAttributes(
    Kind kind, long size, long modifiedSeconds, @Nullable String entityTag, boolean isStable)
    implements BasicFileAttributes {
  /** The type of a directory entry. */
  public enum Kind {
    FILE,
    DIRECTORY,
    LINK,
    OTHER,
    /** Both an object with content and a prefix of other objects. */
    AMBIGUOUS
  }

  public static final RemoteAttributes DIRECTORY =
      new RemoteAttributes(Kind.DIRECTORY, 0, 0, null, false);

  private static final long RESOLUTION_SECONDS = 2;

  public static RemoteAttributes of(
      Kind kind, long size, Instant modifiedTime, @Nullable String entityTag) {
    long ageSeconds = Instant.now().getEpochSecond() - modifiedTime.getEpochSecond();
    return new RemoteAttributes(
        kind,
        size,
        modifiedTime.getEpochSecond(),
        entityTag,
        entityTag != null || Math.abs(ageSeconds) > RESOLUTION_SECONDS);
  }

  /** Returns whether {@code current}, which is null for a deleted file, shows no modification. */
  public boolean matchesVersion(@Nullable RemoteAttributes current) {
    return current != null
        && size == current.size
        && Objects.equals(entityTag, current.entityTag)
        && (entityTag != null || modifiedSeconds == current.modifiedSeconds);
  }

  /** Returns whether bytes that were read under these attributes are those of {@code current}. */
  @SuppressWarnings("ReferenceEquality") // The reads of one listing share its instance.
  public boolean isProvablyUnchanged(RemoteAttributes current) {
    return this == current || (isStable && matchesVersion(current));
  }

  @Override
  public FileTime lastModifiedTime() {
    return FileTime.from(Instant.ofEpochSecond(modifiedSeconds));
  }

  @Override
  public FileTime lastAccessTime() {
    return lastModifiedTime();
  }

  @Override
  public FileTime creationTime() {
    return lastModifiedTime();
  }

  @Override
  public boolean isRegularFile() {
    return kind == Kind.FILE;
  }

  @Override
  public boolean isDirectory() {
    return kind == Kind.DIRECTORY;
  }

  @Override
  public boolean isSymbolicLink() {
    return kind == Kind.LINK;
  }

  @Override
  public boolean isOther() {
    return kind == Kind.OTHER;
  }

  @Override
  public @Nullable Object fileKey() {
    return entityTag;
  }
}
