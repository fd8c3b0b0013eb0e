package dev.setwise.server.auth;

import com.ongres.scram.common.ScramFunctions;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The server's side of one SCRAM-SHA-256 exchange (RFC 7677), without channel binding. */
public final class ScramExchange {
  public static final String MECHANISM_NAME = "SCRAM-SHA-256";

  private static final Pattern CLIENT_FIRST = Pattern.compile("([ny],,)(n=[^,]*,r=([!-+\\--~]+))");
  private static final Pattern CLIENT_FINAL = Pattern.compile("(.*),p=([A-Za-z0-9+/]{43}=)");

  /** An authenticated user, and the server's final message. */
  public record Result(User user, String serverFinalMessage) {}

  private final @Nullable User user;
  private final ScramVerifier verifier;
  private String expectedFinalPrefix = "";
  private String authMessage = "";

  ScramExchange(@Nullable User user, ScramVerifier verifier) {
    this.user = user;
    this.verifier = verifier;
  }

  /** Returns the server's first message. */
  public String handleClientFirst(String message) {
    Matcher fields = parseMessage(CLIENT_FIRST, message);
    Base64.Encoder encoder = Base64.getEncoder();
    String nonce = "r=" + fields.group(3) + ScramFunctions.nonce(24, new SecureRandom());
    String serverFirst =
        nonce + ",s=" + encoder.encodeToString(verifier.salt) + ",i=" + verifier.iterations;
    expectedFinalPrefix =
        "c="
            + encoder.encodeToString(fields.group(1).getBytes(StandardCharsets.UTF_8))
            + ","
            + nonce;
    authMessage = fields.group(2) + "," + serverFirst + "," + expectedFinalPrefix;
    return serverFirst;
  }

  /** Verifies the client's proof. Returns null if authentication fails. */
  public @Nullable Result handleClientFinal(String message) {
    Matcher fields = parseMessage(CLIENT_FINAL, message);
    boolean isValid =
        ScramFunctions.verifyClientProof(
            ScramVerifier.MECHANISM,
            Base64.getDecoder().decode(fields.group(2)),
            verifier.storedKey,
            authMessage);
    if (!isValid || user == null || !fields.group(1).equals(expectedFinalPrefix)) {
      return null;
    }
    byte[] signature =
        ScramFunctions.serverSignature(ScramVerifier.MECHANISM, verifier.serverKey, authMessage);
    return new Result(user, "v=" + Base64.getEncoder().encodeToString(signature));
  }

  private static Matcher parseMessage(Pattern pattern, String message) {
    Matcher matcher = pattern.matcher(message);
    if (!matcher.matches()) {
      throw new SetwiseException(SqlState.PROTOCOL_VIOLATION, "malformed SCRAM message");
    }
    return matcher;
  }
}
