package dev.setwise.adapters.remote.s3;

import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.net.URI;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.regions.providers.AwsProfileRegionProvider;
import software.amazon.awssdk.regions.providers.AwsRegionProviderChain;
import software.amazon.awssdk.regions.providers.SystemSettingsRegionProvider;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;

/** Configures the AWS SDK's client for a server. */
final class S3Clients {
  private S3Clients() {}

  static S3Client createClient(RemoteConfig config) {
    String endpoint = config.findOption("endpoint");
    boolean hasEndpoint =
        endpoint != null
            || System.getenv("AWS_ENDPOINT_URL") != null
            || System.getenv("AWS_ENDPOINT_URL_S3") != null;
    S3ClientBuilder builder =
        S3Client.builder()
            .httpClientBuilder(
                Apache5HttpClient.builder()
                    .connectionTimeout(config.getConnectTimeout())
                    .socketTimeout(config.getReadTimeout())
                    .connectionAcquisitionTimeout(config.getReadTimeout()))
            .credentialsProvider(createCredentialsProvider(config))
            .region(resolveRegion(config))
            .crossRegionAccessEnabled(!hasEndpoint)
            .forcePathStyle(hasEndpoint)
            .overrideConfiguration(options -> options.retryStrategy(AwsRetryStrategy.doNotRetry()))
            // Many compatible servers reject trailing checksums. Uploads send Content-MD5 instead.
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
            .serviceConfiguration(options -> options.chunkedEncodingEnabled(false));
    if (endpoint != null) {
      builder.endpointOverride(URI.create(endpoint));
    }
    return builder.build();
  }

  /** The SDK's default chain would also wait for instance metadata, although S3 redirects. */
  private static Region resolveRegion(RemoteConfig config) {
    String region = config.findOption("region");
    return region != null
        ? Region.of(region)
        : new AwsRegionProviderChain(
                new SystemSettingsRegionProvider(),
                new AwsProfileRegionProvider(),
                () -> Region.US_EAST_1)
            .getRegion();
  }

  private static AwsCredentialsProvider createCredentialsProvider(RemoteConfig config) {
    String token = config.findOption("session_token");
    if (config.user() != null) {
      return StaticCredentialsProvider.create(
          token == null
              ? AwsBasicCredentials.create(config.user(), config.password())
              : AwsSessionCredentials.create(config.user(), config.password(), token));
    }
    AwsCredentialsProvider defaultChain = DefaultCredentialsProvider.builder().build();
    return () -> {
      try {
        return defaultChain.resolveCredentials();
      } catch (SdkClientException _) {
        // The SDK's message can quote a credentials file or the output of a credential process.
        throw new SetwiseException(
                SqlState.INVALID_AUTHORIZATION_SPECIFICATION,
                "server "
                    + config.serverName()
                    + ": the AWS default chain has no valid credentials")
            .withHint(
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or the server's user and password.");
      }
    };
  }
}
