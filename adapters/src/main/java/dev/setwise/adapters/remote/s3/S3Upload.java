package dev.setwise.adapters.remote.s3;

import com.google.common.hash.Hashing;
import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import dev.setwise.adapters.remote.RemoteStore;
import dev.setwise.adapters.remote.RemoteTasks;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.HeadObjectResponse;

/**
 * Writes one object. The parts of a multipart upload are invisible until it is completed, so that
 * completing it publishes the object. A single small file is sent by one PUT instead.
 */
final class S3Upload implements RemoteStore.Upload {
  /** S3 accepts 10,000 parts of 5 MiB to 5 GiB each. */
  private static final int MAX_PART_COUNT = 10_000;

  private static final long MIN_PART_BYTES = 8 << 20;
  private static final long MAX_PART_BYTES = 5L << 30;
  private static final String CONTENT_TYPE = "application/octet-stream";

  /** The metadata key that identifies this write, in case the response to publishing is lost. */
  private static final String WRITE_ID_KEY = "setwise-write-id";

  private final S3Store store;
  private final RemoteStore.UploadRequest upload;
  private final ByteSource content;
  private final String writeId = UUID.randomUUID().toString();
  private final Map<Integer, CompletedPart> parts = new ConcurrentSkipListMap<>();
  private @Nullable String uploadId;
  private boolean isPublishAttempted;

  S3Upload(S3Store store, RemoteStore.UploadRequest upload) {
    this.store = store;
    this.upload = upload;
    this.content = MoreFiles.asByteSource(upload.localFile());
  }

  @Override
  public void transferContent() throws IOException {
    long size = content.size();
    if (upload.isAlone() && size <= MIN_PART_BYTES) {
      return;
    }
    long partBytes = Math.max(MIN_PART_BYTES, Math.ceilDiv(size, MAX_PART_COUNT));
    if (partBytes > MAX_PART_BYTES) {
      throw new SetwiseException(
          SqlState.PROGRAM_LIMIT_EXCEEDED,
          upload.key() + " has " + size + " bytes, which exceeds the maximum size of an S3 object");
    }
    if (uploadId == null) {
      uploadId =
          store
              .sendRequest(
                  "write",
                  upload.key(),
                  () ->
                      store.client.createMultipartUpload(request ->
                          request
                              .bucket(store.bucket)
                              .key(upload.key())
                              .contentType(CONTENT_TYPE)
                              .metadata(Map.of(WRITE_ID_KEY, writeId))))
              .uploadId();
    }
    int partCount = (int) Math.max(1, Math.ceilDiv(size, partBytes));
    List<Integer> missingParts =
        IntStream.rangeClosed(1, partCount)
            .filter(number -> !parts.containsKey(number))
            .boxed()
            .toList();
    RemoteTasks.Task<Integer> partTask =
        number -> uploadPart(number, content.slice((number - 1) * partBytes, partBytes));
    if (upload.isAlone()) {
      RemoteTasks.runTasks(missingParts, partTask);
    } else {
      // The files of the commit are transferred concurrently already.
      for (int number : missingParts) {
        partTask.runTask(number);
      }
    }
  }

  private void uploadPart(int number, ByteSource bytes) throws IOException {
    String digest = computeDigest(bytes);
    RequestBody body = createBody(bytes);
    String entityTag =
        store
            .sendRequest(
                "write",
                upload.key(),
                () ->
                    store.client.uploadPart(
                        request ->
                            request
                                .bucket(store.bucket)
                                .key(upload.key())
                                .uploadId(uploadId)
                                .partNumber(number)
                                .contentMD5(digest),
                        body))
            .eTag();
    parts.put(number, CompletedPart.builder().partNumber(number).eTag(entityTag).build());
  }

  @SuppressWarnings("deprecation") // The protocol specifies MD5.
  private static String computeDigest(ByteSource bytes) throws IOException {
    return Base64.getEncoder().encodeToString(bytes.hash(Hashing.md5()).asBytes());
  }

  private static RequestBody createBody(ByteSource bytes) throws IOException {
    return RequestBody.fromContentProvider(
        () -> {
          try {
            return bytes.openBufferedStream();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        },
        bytes.size(),
        CONTENT_TYPE);
  }

  @Override
  public long getRetainedProgress() {
    return parts.size();
  }

  @Override
  public void publishFile() throws IOException {
    boolean isRepeated = isPublishAttempted;
    isPublishAttempted = true;
    if (isRepeated && isPublished()) {
      return;
    }
    try {
      sendConditionalWrite();
    } catch (FileAlreadyExistsException | NoSuchFileException _) {
      // An earlier attempt may have taken effect since the check above. If-Match on a deleted
      // object is a 404.
      if (!isRepeated || !isPublished()) {
        throw new FileAlreadyExistsException(upload.key());
      }
    }
  }

  private boolean isPublished() throws IOException {
    HeadObjectResponse object = store.findObject(upload.key());
    return object != null && object.metadata().containsValue(writeId);
  }

  private void sendConditionalWrite() throws IOException {
    String ifNoneMatch = upload.replaces() ? null : "*";
    String ifMatch =
        upload.baseVersion() == null ? null : S3Store.formatEntityTag(upload.baseVersion());
    if (uploadId != null) {
      store.sendRequest(
          "write",
          upload.key(),
          () ->
              store.client.completeMultipartUpload(request ->
                  request
                      .bucket(store.bucket)
                      .key(upload.key())
                      .uploadId(uploadId)
                      .multipartUpload(list -> list.parts(parts.values()))
                      .ifNoneMatch(ifNoneMatch)
                      .ifMatch(ifMatch)));
      return;
    }
    String digest = computeDigest(content);
    RequestBody body = createBody(content);
    store.sendRequest(
        "write",
        upload.key(),
        () ->
            store.client.putObject(
                request ->
                    request
                        .bucket(store.bucket)
                        .key(upload.key())
                        .contentMD5(digest)
                        .metadata(Map.of(WRITE_ID_KEY, writeId))
                        .ifNoneMatch(ifNoneMatch)
                        .ifMatch(ifMatch),
                body));
  }

  @Override
  public void discardContent() throws IOException {
    if (uploadId != null) {
      try {
        store.sendRequest(
            "abort the upload of",
            upload.key(),
            () ->
                store.client.abortMultipartUpload(
                    request -> request.bucket(store.bucket).key(upload.key()).uploadId(uploadId)));
      } catch (NoSuchFileException _) {
        // The upload has been completed or aborted.
      }
    }
  }
}
