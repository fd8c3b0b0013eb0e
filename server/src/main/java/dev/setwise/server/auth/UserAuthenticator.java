package dev.setwise.server.auth;

import com.google.common.hash.HashCode;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Authenticates users, by HTTP Basic authentication or by SCRAM. */
public final class UserAuthenticator {
  public static final String DEFAULT_USER = "setwise";

  /** A user and the user's password hash. */
  record Account(User user, PasswordHash passwordHash) {}

  private final Map<String, Account> accounts;

  // Password hashing is slow by design, so each user's last verified password is cached as an HMAC.
  private final HashFunction passwordHmac =
      Hashing.hmacSha256(PasswordHash.generatePassword().getBytes(StandardCharsets.UTF_8));
  private final Map<String, HashCode> verifiedPasswords = new ConcurrentHashMap<>();

  // Its key derives from the accounts, so that a mock salt survives a restart as a real one does.
  private final HashFunction mockSaltHmac;

  UserAuthenticator(Map<String, Account> accounts) {
    this.accounts = accounts;
    this.mockSaltHmac = Hashing.hmacSha256(accounts.toString().getBytes(StandardCharsets.UTF_8));
  }

  /**
   * Creates the single user of a server without a users file, with read access to {@code context}.
   */
  public static UserAuthenticator createSingleUser(String password, String context) {
    User user = new User(DEFAULT_USER, List.of(context), List.of(), null);
    return new UserAuthenticator(
        Map.of(DEFAULT_USER, new Account(user, ScramVerifier.of(password))));
  }

  public static UserAuthenticator fromFile(Path file, List<String> contexts) {
    return new UserAuthenticator(new UsersFileParser(file, contexts).readAccounts());
  }

  /** Returns the user that the Authorization {@code header} authenticates, or null. */
  public @Nullable User authenticateUser(@Nullable String header) {
    String[] credentials = parseCredentials(header);
    if (credentials.length != 2) {
      return null;
    }
    Account account = accounts.get(credentials[0]);
    HashCode passwordDigest = passwordHmac.hashString(credentials[1], StandardCharsets.UTF_8);
    if (account != null && passwordDigest.equals(verifiedPasswords.get(credentials[0]))) {
      return account.user();
    }
    // Verification is serialized, so that guessing uses at most one core. An unknown user name
    // takes the same time.
    synchronized (this) {
      Account checkedAccount = account != null ? account : accounts.values().iterator().next();
      boolean passwordMatches =
          passwordDigest.equals(verifiedPasswords.get(credentials[0]))
              || checkedAccount.passwordHash().matchesPassword(credentials[1]);
      if (account == null || !passwordMatches) {
        return null;
      }
      verifiedPasswords.put(credentials[0], passwordDigest);
      return account.user();
    }
  }

  /**
   * Starts a SCRAM exchange. For a user who is unknown or has no SCRAM verifier it proceeds with a
   * mock verifier, and fails only at the end, so that it does not reveal which users exist.
   */
  public ScramExchange startScramExchange(String userName) {
    Account account = accounts.get(userName);
    return account != null && account.passwordHash() instanceof ScramVerifier verifier
        ? new ScramExchange(account.user(), verifier)
        : new ScramExchange(
            null,
            ScramVerifier.createMock(
                mockSaltHmac.hashString(userName, StandardCharsets.UTF_8).asBytes()));
  }

  /** Returns the users whose hash has version 1, which cannot serve SCRAM. */
  public List<String> listUsersWithoutVerifier() {
    return accounts.values().stream()
        .filter(account -> !(account.passwordHash() instanceof ScramVerifier))
        .map(account -> account.user().name())
        .toList();
  }

  private static String[] parseCredentials(@Nullable String header) {
    String scheme = "Basic ";
    if (header == null || !header.regionMatches(true, 0, scheme, 0, scheme.length())) {
      return new String[0];
    }
    try {
      byte[] decoded = Base64.getDecoder().decode(header.substring(scheme.length()).strip());
      return new String(decoded, StandardCharsets.UTF_8).split(":", 2);
    } catch (IllegalArgumentException invalidBase64) {
      return new String[0];
    }
  }
}
