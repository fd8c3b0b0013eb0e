package dev.setwise.server.service;

import java.time.Duration;

/**
 * The server's resource limits, shared by all clients.
 *
 * @param maxRunning the maximum number of statements that start concurrently; others are queued
 * @param maxQueued the maximum number of queued statements; others are rejected
 * @param cursorIdleTimeout the timeout of an unread result or an idle transaction
 * @param connectionIdleTimeout the timeout of an idle connection, which exceeds the usual maximum
 *     lifetime in client pools
 * @param timeoutSeconds the maximum time that one call may block on the sites; 0 for no limit
 */
public record ServerLimits(
    int maxRunning,
    int maxQueued,
    Duration queueTimeout,
    int maxConnections,
    int maxRequestBytes,
    Duration cursorIdleTimeout,
    Duration connectionIdleTimeout,
    int timeoutSeconds) {
  public static final ServerLimits DEFAULT =
      new ServerLimits(
          16,
          256,
          Duration.ofMinutes(1),
          1000,
          16 << 20,
          Duration.ofMinutes(5),
          Duration.ofHours(1),
          0);
}
