package dev.setwise.server.http;

import com.google.common.hash.HashCode;
import dev.setwise.core.error.SqlState;
import dev.setwise.server.auth.PasswordHash;
import dev.setwise.spi.SetwiseException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.apache.calcite.avatica.remote.Service;
import org.jspecify.annotations.Nullable;

/**
 * Prevents a retried request from writing twice. Avatica's client retries whenever it receives no
 * response, with the same bytes as an intentional repeat. Each write's response therefore sets a
 * new cookie for its statement: a request without that cookie comes from a client that never
 * received the response, which is then replayed. A client that stores no cookies cannot be
 * distinguished, so its immediate repeat is rejected.
 */
final class IdempotencyCache {
  /**
   * The cookie that is set when a connection opens, to detect whether the client stores cookies.
   */
  static final String PROBE_COOKIE = "setwise";

  /** The pseudo statement id of a commit; real statement ids start at 1. */
  private static final int COMMIT_STATEMENT_ID = 0;

  private record CachedWrite(
      HashCode requestDigest, String sequenceNumber, Supplier<Service.Response> outcome) {}

  private final String cookiePrefix =
      "setwise-" + PasswordHash.generatePassword().substring(0, 8) + "-";
  private final Map<Integer, CachedWrite> lastWrites = new ConcurrentHashMap<>();
  private final IntPredicate isWrite;
  private @Nullable HashCode lastWriteDigest;
  private long lastSequenceNumber;

  /**
   * {@code isWrite} tests whether the statement with an id has written, although it returns rows.
   */
  IdempotencyCache(IntPredicate isWrite) {
    this.isWrite = isWrite;
  }

  /**
   * Executes {@code action}, unless {@code call} is a retry of an executed request. Callers must
   * serialize their calls.
   */
  Service.Response executeOnce(RemoteCall call, Supplier<Service.Response> action) {
    HashCode previousDigest = lastWriteDigest;
    lastWriteDigest = null;
    Integer statementId =
        call.request instanceof Service.CommitRequest
            ? (Integer) COMMIT_STATEMENT_ID
            : call.findExecutedStatementId();
    if (statementId == null) {
      return action.get();
    }
    HashCode digest = call.computeDigest();
    CachedWrite lastWrite = lastWrites.get(statementId);
    if (!call.cookies.containsKey(PROBE_COOKIE)) {
      if (statementId != COMMIT_STATEMENT_ID && digest.equals(previousDigest)) {
        lastWriteDigest = previousDigest;
        throw new SetwiseException(
                SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
                "this write has just run, and may have been sent twice")
            .withHint("To repeat it, use a new statement or a client that keeps cookies.");
      }
    } else if (lastWrite != null
        && lastWrite.requestDigest().equals(digest)
        && !lastWrite.sequenceNumber().equals(call.cookies.get(cookiePrefix + statementId))) {
      call.responseCookies.add(cookiePrefix + statementId + "=" + lastWrite.sequenceNumber());
      return lastWrite.outcome().get();
    }
    lastWrites.remove(statementId);
    Service.Response response;
    try {
      response = action.get();
    } catch (RuntimeException e) {
      // A failed batch or commit may have been partially applied.
      if (!(e instanceof SetwiseException setwiseException
          && setwiseException.hasState(SqlState.INVALID_SQL_STATEMENT_NAME))) {
        cacheOutcome(
            call,
            statementId,
            digest,
            () -> {
              throw e;
            });
      }
      throw e;
    }
    if (!(response instanceof Service.ExecuteResponse executeResponse)
        || executeResponse.results.get(0).updateCount >= 0
        || isWrite.test(statementId)) {
      lastWriteDigest = digest;
      cacheOutcome(call, statementId, digest, () -> response);
    }
    return response;
  }

  private void cacheOutcome(
      RemoteCall call, int statementId, HashCode digest, Supplier<Service.Response> outcome) {
    CachedWrite cachedWrite = new CachedWrite(digest, Long.toString(++lastSequenceNumber), outcome);
    lastWrites.put(statementId, cachedWrite);
    call.responseCookies.add(cookiePrefix + statementId + "=" + cachedWrite.sequenceNumber());
  }

  void evictStatement(RemoteCall call, int statementId) {
    lastWrites.remove(statementId);
    if (call.cookies.containsKey(cookiePrefix + statementId)) {
      call.responseCookies.add(cookiePrefix + statementId + "=; Max-Age=0");
    }
  }
}
