package dev.setwise.planner.query;

import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The statements that the sessions of one context are executing. It is thread-safe. */
public final class ActiveStatementRegistry {
  public record ActiveStatement(String userName, String sql, Instant started) {}

  private final Map<Object, ActiveStatement> statementsByOwner = new ConcurrentHashMap<>();

  /**
   * Adds {@code statement}. It is active while it has an owner: its session, or its open result.
   */
  public void addStatement(Object owner, ActiveStatement statement) {
    statementsByOwner.put(owner, statement);
  }

  public void removeStatement(Object owner) {
    statementsByOwner.remove(owner);
  }

  /** Returns the active statements, oldest first. */
  public List<ActiveStatement> listStatements() {
    return statementsByOwner.values().stream()
        .distinct()
        .sorted(Comparator.comparing(ActiveStatement::started))
        .toList();
  }
}
