package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.server.auth.ScramExchange;
import dev.setwise.server.auth.User;
import dev.setwise.spi.SetwiseException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import javax.net.ssl.SSLContext;

/** Negotiates TLS and the protocol version, and authenticates the user. */
final class StartupHandler {
  /** What a client opened its connection for. */
  sealed interface Request {}

  record CancelRequest(int connectionId, ByteBuffer key) implements Request {}

  /** An authenticated user, with the settings that the startup message has. */
  record Login(User user, String context, Map<String, String> settings, int cancelKeyLength)
      implements Request {}

  private static final int MAX_MESSAGE_BYTES = 10_000;
  private static final int CANCEL_REQUEST_CODE = 80_877_102;
  private static final int SSL_REQUEST_CODE = 80_877_103;
  private static final int GSS_REQUEST_CODE = 80_877_104;
  private static final int MAJOR_VERSION = 3;
  private static final int MAX_MINOR_VERSION = 2;

  private static final int AUTHENTICATION_OK = 0;
  private static final int AUTHENTICATION_SASL = 10;
  private static final int AUTHENTICATION_SASL_CONTINUE = 11;
  private static final int AUTHENTICATION_SASL_FINAL = 12;

  private final ClientChannel channel;
  private final MessageWriter writer;
  private final PgWireServices services;

  StartupHandler(ClientChannel channel, MessageWriter writer, PgWireServices services) {
    this.channel = channel;
    this.writer = writer;
    this.services = services;
  }

  Request handleStartup() {
    Set<Integer> pendingEncryptionCodes = new HashSet<>(Set.of(SSL_REQUEST_CODE, GSS_REQUEST_CODE));
    while (true) {
      FrontendMessage message = channel.readStartupMessage(MAX_MESSAGE_BYTES);
      int code = message.readInt();
      if (code == CANCEL_REQUEST_CODE) {
        return new CancelRequest(message.readInt(), message.body().slice());
      } else if (!pendingEncryptionCodes.remove(code)) {
        return logIn(code, message);
      }
      SSLContext tls = code == SSL_REQUEST_CODE ? services.tls() : null;
      channel.writeBytes(new byte[] {(byte) (tls == null ? 'N' : 'S')}, 1);
      if (tls != null) {
        channel.startTls(tls);
      }
    }
  }

  private Login logIn(int version, FrontendMessage message) {
    int minorVersion = version & 0xffff;
    if (version >>> 16 != MAJOR_VERSION) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED,
          "unsupported frontend protocol "
              + (version >>> 16)
              + "."
              + minorVersion
              + ": the server supports 3.0 to 3.2");
    } else if (services.tls() != null && !channel.isEncrypted()) {
      throw new SetwiseException(
              SqlState.INVALID_AUTHORIZATION_SPECIFICATION, "this server requires TLS")
          .withHint("Connect with sslmode=verify-full.");
    }
    Map<String, String> settings = new LinkedHashMap<>();
    for (String name = message.readString(); !name.isEmpty(); name = message.readString()) {
      settings.put(name, message.readString());
    }
    message.checkFullyRead();
    negotiateVersion(minorVersion, settings);
    String userName = settings.remove("user");
    if (userName == null) {
      throw new SetwiseException(
          SqlState.INVALID_AUTHORIZATION_SPECIFICATION, "the startup message has no user name");
    }
    User user = authenticateUser(userName);
    // A client that is given no database sends the user's name.
    String database = Objects.requireNonNullElse(settings.remove("database"), userName);
    boolean isDefault = database.equals(userName) && user.contexts().size() == 1;
    return new Login(
        user,
        user.resolveContext(isDefault ? null : database),
        settings,
        minorVersion < 2 ? 4 : 32);
  }

  /** Declines a newer minor version and every protocol extension. */
  private void negotiateVersion(int minorVersion, Map<String, String> settings) {
    List<String> extensions =
        settings.keySet().stream().filter(name -> name.startsWith("_pq_.")).toList();
    extensions.forEach(settings::remove);
    if (minorVersion > MAX_MINOR_VERSION || !extensions.isEmpty()) {
      writer
          .beginMessage('v')
          .putInt((MAJOR_VERSION << 16) | Math.min(minorVersion, MAX_MINOR_VERSION))
          .putInt(extensions.size());
      extensions.forEach(writer::putString);
      writer.endMessage();
    }
  }

  private User authenticateUser(String userName) {
    ScramExchange exchange = services.users().startScramExchange(userName);
    FrontendMessage initialResponse =
        sendChallenge(AUTHENTICATION_SASL, ScramExchange.MECHANISM_NAME + "\0\0");
    if (!initialResponse.readString().equals(ScramExchange.MECHANISM_NAME)) {
      throw initialResponse.createFormatError(
          "a SASL mechanism other than " + ScramExchange.MECHANISM_NAME);
    }
    String clientFirst =
        FrontendMessage.decodeText(initialResponse.readBytes(initialResponse.readInt()));
    FrontendMessage finalResponse =
        sendChallenge(AUTHENTICATION_SASL_CONTINUE, exchange.handleClientFirst(clientFirst));
    ScramExchange.Result result =
        exchange.handleClientFinal(FrontendMessage.decodeText(finalResponse.body()));
    if (result == null) {
      throw new SetwiseException(
              SqlState.INVALID_PASSWORD,
              "password authentication failed for user \"" + userName + "\"")
          .withHint(
              "This port needs a SCRAM-SHA-256 hash in the users file, as setwise password prints it.");
    }
    writeAuthentication(AUTHENTICATION_SASL_FINAL, result.serverFinalMessage());
    writeAuthentication(AUTHENTICATION_OK, "");
    return result.user();
  }

  private FrontendMessage sendChallenge(int code, String challenge) {
    writeAuthentication(code, challenge);
    writer.flushMessages();
    FrontendMessage response = channel.readMessage(MAX_MESSAGE_BYTES);
    if (response.type() != 'p') {
      throw response.createFormatError(
          "the message type " + (int) response.type() + " during authentication");
    }
    return response;
  }

  private void writeAuthentication(int code, String data) {
    writer
        .beginMessage('R')
        .putInt(code)
        .putBytes(data.getBytes(StandardCharsets.UTF_8))
        .endMessage();
  }
}
