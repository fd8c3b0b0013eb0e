package dev.setwise.testing;

import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/** A MinIO server on loopback with one empty bucket. It makes no outgoing connection. */
public final class MinioProcess implements AutoCloseable {
  public static final String BUCKET = "lake";
  public static final String ACCESS_KEY = "SETWISETESTACCESSKEY";

  public final String secretKey = UUID.randomUUID().toString();

  /** A client that is independent of Setwise's. */
  public final S3Client client;

  private final LoopbackProcess process = new LoopbackProcess();

  public MinioProcess() throws IOException, InterruptedException {
    System.setProperty("aws.disableEc2Metadata", "true");
    process.startProcess(
        List.of(
            LocalServerProcess.findExecutable("minio", "minio-server from conda-forge").toString(),
            "server",
            "--address=127.0.0.1:" + process.port,
            "--certs-dir=" + process.directory.resolve("certs"),
            process.directory.resolve("data").toString()),
        Map.of(
            "MINIO_ROOT_USER", ACCESS_KEY,
            "MINIO_ROOT_PASSWORD", secretKey,
            "MINIO_UPDATE", "off",
            "MINIO_CALLHOME_ENABLE", "off",
            "MINIO_BROWSER", "off"),
        "API: http");
    client =
        S3Client.builder()
            .endpointOverride(URI.create("http://127.0.0.1:" + process.port))
            .region(Region.US_EAST_1)
            .forcePathStyle(true)
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .credentialsProvider(
                StaticCredentialsProvider.create(AwsBasicCredentials.create(ACCESS_KEY, secretKey)))
            .build();
    client.createBucket(request -> request.bucket(BUCKET));
  }

  public int getPort() {
    return process.port;
  }

  @Override
  public void close() throws IOException {
    client.close();
    process.close();
  }
}
