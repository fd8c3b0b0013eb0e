package dev.setwise.adapters.remote.s3;

import com.google.common.base.Throwables;
import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemoteAttributes.Kind;
import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.adapters.remote.RemoteStore;
import dev.setwise.adapters.remote.TransientException;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.SocketException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.EncodingType;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.HeadObjectResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Request;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.S3Object;

/** The objects of one bucket. A directory is a prefix that ends in a slash. */
public final class S3Store implements RemoteStore {
  private static final int MAX_KEY_BYTES = 1024;
  private static final long MAX_COPY_BYTES = 5_000_000_000L;

  private static final Set<String> TRANSIENT_CODES =
      Set.of(
          "RequestTimeout",
          "IncompleteBody",
          "BadDigest",
          "InternalError",
          "SlowDown",
          "OperationAborted");
  private static final Set<String> AUTHENTICATION_CODES =
      Set.of(
          "InvalidAccessKeyId",
          "SignatureDoesNotMatch",
          "ExpiredToken",
          "InvalidToken",
          "InvalidTokenId");

  final S3Client client;
  final String bucket;

  private final RemoteConfig config;

  public S3Store(RemoteConfig config) {
    this.config = config;
    this.bucket = config.host();
    try {
      this.client = S3Clients.createClient(config);
    } catch (SdkException | IllegalArgumentException e) {
      throw config.createError("cannot configure the S3 client: " + maskSecrets(e.getMessage()));
    }
  }

  @Override
  public @Nullable RemoteAttributes readAttributes(String key, boolean followsLinks)
      throws IOException {
    // The configured prefix exists even when it has no objects, as an emptied drop directory does.
    if (key.isEmpty() || (config.path() + "/").startsWith("/" + key + "/")) {
      return RemoteAttributes.DIRECTORY;
    }
    HeadObjectResponse object = findObject(key);
    if ((object == null || object.contentLength() == 0)
        && !listPage(key, request -> request.maxKeys(1)).contents().isEmpty()) {
      return RemoteAttributes.DIRECTORY;
    }
    return object == null
        ? null
        : describeObject(object.contentLength(), object.lastModified(), object.eTag());
  }

  private static RemoteAttributes describeObject(
      long size, Instant modifiedTime, String entityTag) {
    // Some servers omit the quotes in a listing.
    return RemoteAttributes.of(Kind.FILE, size, modifiedTime, entityTag.replace("\"", ""));
  }

  static String formatEntityTag(RemoteAttributes version) {
    return "\"" + version.entityTag() + "\"";
  }

  @Nullable HeadObjectResponse findObject(String key) throws IOException {
    try {
      return sendRequest(
          "read", key, () -> client.headObject(request -> request.bucket(bucket).key(key)));
    } catch (NoSuchFileException _) {
      return null;
    } catch (SetwiseException e) {
      // AWS denies HEAD of an absent key if the policy limits listing to a prefix. A listing also
      // reports invalid credentials with an error code, which a response to HEAD lacks.
      if (listPage(key, request -> request.prefix(key).maxKeys(1)).contents().stream()
          .anyMatch(object -> object.key().equals(key))) {
        throw e;
      }
      return null;
    }
  }

  private ListObjectsV2Response listPage(String key, Consumer<ListObjectsV2Request.Builder> options)
      throws IOException {
    ListObjectsV2Request request =
        ListObjectsV2Request.builder()
            .bucket(bucket)
            .prefix(key.isEmpty() ? "" : key + "/")
            // XML cannot represent every character of a key.
            .encodingType(EncodingType.URL)
            .applyMutation(options)
            .build();
    return sendRequest("list", key, () -> client.listObjectsV2(request));
  }

  @Override
  public Map<String, RemoteAttributes> listEntries(String key, boolean isRecursive)
      throws IOException {
    int prefixLength = key.isEmpty() ? 0 : key.length() + 1;
    Map<String, RemoteAttributes> entries = new HashMap<>();
    String nextToken = null;
    do {
      String token = nextToken;
      ListObjectsV2Response page =
          listPage(
              key, request -> request.delimiter(isRecursive ? null : "/").continuationToken(token));
      page.commonPrefixes()
          .forEach(prefix -> addDirectories(entries, prefix.prefix().substring(prefixLength)));
      for (S3Object object : page.contents()) {
        String name = object.key().substring(prefixLength);
        if (hasEmptySegment(name) && object.size() > 0) {
          throw new SetwiseException(
                  SqlState.INVALID_NAME,
                  "s3://" + bucket + "/" + object.key() + " has an empty path segment")
              .withHint("Rename the object.");
        }
        addDirectories(entries, name);
        if (!name.isEmpty() && !name.endsWith("/") && !hasEmptySegment(name)) {
          entries.merge(
              name,
              describeObject(object.size(), object.lastModified(), object.eTag()),
              S3Store::mergeEntries);
        }
      }
      nextToken = page.nextContinuationToken();
      if (Boolean.TRUE.equals(page.isTruncated()) && nextToken == null) {
        throw new TransientException("a truncated listing has no continuation token");
      }
    } while (nextToken != null && !nextToken.isEmpty());
    return entries;
  }

  private static boolean hasEmptySegment(String name) {
    return name.startsWith("/") || name.contains("//");
  }

  private static void addDirectories(Map<String, RemoteAttributes> entries, String name) {
    for (int end = name.indexOf('/');
        end > 0 && name.charAt(end - 1) != '/';
        end = name.indexOf('/', end + 1)) {
      entries.merge(name.substring(0, end), RemoteAttributes.DIRECTORY, S3Store::mergeEntries);
    }
  }

  /** Merges an object and a prefix of one name. An empty object is only a directory marker. */
  private static RemoteAttributes mergeEntries(RemoteAttributes first, RemoteAttributes second) {
    long size = Math.max(first.size(), second.size());
    return size == 0
        ? RemoteAttributes.DIRECTORY
        : new RemoteAttributes(Kind.AMBIGUOUS, size, 0, null, false);
  }

  @Override
  public String resolveRealKey(String key) {
    return key;
  }

  @Override
  public InputStream openRange(String key, RemoteAttributes version, long offset, long length)
      throws IOException {
    String range = offset + "-" + (offset + length - 1);
    ResponseInputStream<GetObjectResponse> body;
    try {
      body =
          sendRequest(
              "read",
              key,
              () ->
                  client.getObject(request ->
                      request
                          .bucket(bucket)
                          .key(key)
                          .ifMatch(formatEntityTag(version))
                          .range("bytes=" + range)));
    } catch (FileAlreadyExistsException _) {
      throw new NoSuchFileException(key);
    }
    GetObjectResponse response = body.response();
    if (response.eTag() != null && !response.eTag().replace("\"", "").equals(version.entityTag())) {
      body.abort();
      throw new NoSuchFileException(key);
    }
    if (offset > 0
        && !String.valueOf(response.contentRange()).startsWith("bytes " + offset + "-")) {
      body.abort();
      throw new TransientException("the server ignored the byte range " + range);
    }
    return new FilterInputStream(body) {
      private long remainingBytes =
          response.contentLength() == null ? length : response.contentLength();

      @Override
      public int read(byte[] buffer, int bufferOffset, int maxLength) throws IOException {
        int byteCount = super.read(buffer, bufferOffset, maxLength);
        remainingBytes -= Math.max(byteCount, 0);
        return byteCount;
      }

      // Closing an HTTP response would download the rest of it.
      @Override
      public void close() throws IOException {
        if (remainingBytes > 0) {
          body.abort();
        } else {
          body.close();
        }
      }
    };
  }

  @Override
  public Upload createUpload(UploadRequest request) {
    return new S3Upload(this, request);
  }

  @Override
  public boolean moveFile(String sourceKey, String targetKey) throws IOException {
    HeadObjectResponse source = findObject(sourceKey);
    if (source == null) {
      throw new NoSuchFileException(sourceKey);
    }
    // Some servers ignore If-None-Match in a copy, and others refuse it.
    if (findObject(targetKey) != null) {
      throw new FileAlreadyExistsException(targetKey);
    }
    if (source.contentLength() > MAX_COPY_BYTES) {
      return false;
    }
    try {
      sendRequest(
          "write",
          targetKey,
          () ->
              client.copyObject(request ->
                  request
                      .sourceBucket(bucket)
                      .sourceKey(sourceKey)
                      .copySourceIfMatch(source.eTag())
                      .destinationBucket(bucket)
                      .destinationKey(targetKey)
                      .ifNoneMatch("*")));
    } catch (SetwiseException e) {
      if (e.hasState(SqlState.FEATURE_NOT_SUPPORTED)) {
        return false;
      }
      throw e;
    }
    deleteFile(sourceKey);
    return true;
  }

  @Override
  public void createDirectory(String key) {
    // A prefix exists as soon as an object has it.
  }

  @Override
  public void deleteFile(String key) throws IOException {
    sendRequest(
        "delete", key, () -> client.deleteObject(request -> request.bucket(bucket).key(key)));
  }

  /** Sends a request. A failed precondition is a {@link FileAlreadyExistsException}. */
  <T> T sendRequest(String verb, String key, Supplier<T> request) throws IOException {
    String operation =
        "server %s: cannot %s s3://%s/%s: ".formatted(config.serverName(), verb, bucket, key);
    if (key.getBytes(StandardCharsets.UTF_8).length > MAX_KEY_BYTES) {
      throw new SetwiseException(
          SqlState.NAME_TOO_LONG, operation + "the key exceeds " + MAX_KEY_BYTES + " bytes");
    }
    try {
      return request.get();
    } catch (AwsServiceException e) {
      throw translateServiceError(operation, key, e);
    } catch (SdkException | UncheckedIOException e) {
      // The driver's jar would relocate a reference to HttpClient's exception class.
      Throwable cause = Throwables.getRootCause(e);
      throw new TransientException(
          maskSecrets(TransientException.of(cause).getMessage()),
          cause.getClass().getSimpleName().equals("NoHttpResponseException")
              || cause.getClass() == SocketException.class);
    }
  }

  /** Omits the SDK's exception as a cause, because a server's response can echo credentials. */
  private IOException translateServiceError(String operation, String key, AwsServiceException e) {
    int status = e.statusCode();
    String code =
        e.awsErrorDetails() == null ? "" : Objects.toString(e.awsErrorDetails().errorCode(), "");
    String message = e.awsErrorDetails() == null ? null : e.awsErrorDetails().errorMessage();
    String reason =
        maskSecrets(
            ("HTTP " + status + " " + code).strip() + (message == null ? "" : ": " + message));
    if (status == 404 && !code.equals("NoSuchBucket")) {
      return new NoSuchFileException(key);
    }
    if (status == 412 || status == 416 || code.equals("ConditionalRequestConflict")) {
      return new FileAlreadyExistsException(key);
    }
    if ((status >= 500 && status != 501 && status != 507)
        || status == 429
        || status == 408
        || TRANSIENT_CODES.contains(code)) {
      return new TransientException(reason);
    }
    SqlState state =
        switch (status) {
          case 401, 403 -> SqlState.INSUFFICIENT_PRIVILEGE;
          case 404 -> SqlState.UNDEFINED_FILE;
          case 501 -> SqlState.FEATURE_NOT_SUPPORTED;
          case 507 -> SqlState.DISK_FULL;
          default -> SqlState.IO_ERROR;
        };
    throw new SetwiseException(
        AUTHENTICATION_CODES.contains(code) ? SqlState.INVALID_AUTHORIZATION_SPECIFICATION : state,
        operation + reason);
  }

  private String maskSecrets(@Nullable String message) {
    String text = String.valueOf(message);
    for (String secret :
        Arrays.asList(config.password(), config.findOption("session_token"), config.user())) {
      text = secret == null ? text : text.replace(secret, "***");
    }
    return text;
  }

  @Override
  public void close() {
    client.close();
  }
}
