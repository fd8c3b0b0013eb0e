package dev.setwise.server.pgwire;

import dev.setwise.core.error.Closeables;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A connection's portals and cursors, which share one namespace. */
final class PortalRegistry {
  static final int MAX_COUNT = 1000;

  private final Map<String, Portal> portalsByName = new ConcurrentHashMap<>();
  private final Set<Portal> committedPortals = new HashSet<>();

  /** Adds {@code portal}. Only the unnamed portal is replaced. */
  void addPortal(String name, Portal portal) {
    if (name.isEmpty()) {
      closePortal(name);
    } else if (portalsByName.containsKey(name)) {
      throw new SetwiseException(
          SqlState.DUPLICATE_CURSOR, "cursor \"" + name + "\" already exists");
    } else if (portalsByName.size() >= MAX_COUNT) {
      throw new SetwiseException(
          SqlState.PROGRAM_LIMIT_EXCEEDED,
          "a connection can have at most " + MAX_COUNT + " cursors");
    }
    portalsByName.put(name, portal);
  }

  @Nullable Portal findPortal(String name) {
    return portalsByName.get(name);
  }

  Portal getPortal(String name) {
    Portal portal = findPortal(name);
    if (portal == null) {
      throw new SetwiseException(
          SqlState.INVALID_CURSOR_NAME, "cursor \"" + name + "\" does not exist");
    }
    return portal;
  }

  void closePortal(String name) {
    Portal portal = portalsByName.remove(name);
    if (portal != null) {
      committedPortals.remove(portal);
      portal.closeResult();
    }
  }

  void closeAllPortals() {
    Closeables.closeAll(List.copyOf(portalsByName.keySet()), this::closePortal);
  }

  /** Closes every portal except the holdable cursors whose transaction has committed. */
  void endTransaction(boolean isCommit) {
    portalsByName.forEach((name, portal) -> {
      if (isCommit && portal.isHoldable) {
        committedPortals.add(portal);
      } else if (!committedPortals.contains(portal)) {
        closePortal(name);
      }
    });
  }

  /** Closes {@code portal} after a failed read, so that it cannot appear to have ended. */
  void discardPortal(Portal portal) {
    portalsByName.values().remove(portal);
    committedPortals.remove(portal);
    portal.closeResult();
  }

  int countOpenResults() {
    return (int) portalsByName.values().stream().filter(Portal::isResultOpen).count();
  }
}
