package dev.setwise.server.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class AdmissionControllerTest {
  /** Creates a controller that runs one statement at a time. */
  private static AdmissionController createController(int maxQueued, Duration queueTimeout) {
    return new AdmissionController(
        new ServerLimits(1, maxQueued, queueTimeout, 1, 1, Duration.ZERO, Duration.ZERO, 0));
  }

  private static String getRejectionState(AdmissionController controller) {
    return catchThrowableOfType(
            SetwiseException.class, () -> controller.runWhenAdmitted(() -> "executed"))
        .sqlState();
  }

  /** Submits a statement on another thread, and waits until it is queued. */
  private static CompletableFuture<String> enqueueStatement(AdmissionController controller) {
    CompletableFuture<String> statement =
        CompletableFuture.supplyAsync(
            () -> controller.runWhenAdmitted(() -> "executed"),
            task -> Thread.ofPlatform().daemon().start(task));
    while (controller.getQueuedCount() == 0 && !statement.isDone()) {
      LockSupport.parkNanos(1_000_000);
    }
    return statement;
  }

  @Test
  void queuesStatementUntilPermitIsReleasedAndRejectsOverflow() {
    AdmissionController controller = createController(1, Duration.ofHours(1));
    CompletableFuture<String> queuedStatement =
        controller.runWhenAdmitted(() -> {
          CompletableFuture<String> statement = enqueueStatement(controller);
          assertThat(statement).isNotDone();
          assertThat(controller.getRunningCount()).isEqualTo(1);
          assertThat(getRejectionState(controller)).isEqualTo("53000");
          return statement;
        });
    assertThat(queuedStatement.join()).isEqualTo("executed");
    assertThat(controller.getRunningCount()).isZero();
  }

  @Test
  void rejectsStatementAfterQueueTimeout() {
    AdmissionController controller = createController(1, Duration.ofMillis(1));
    assertThat(controller.runWhenAdmitted(() -> getRejectionState(controller))).isEqualTo("53000");
    assertThat(controller.getQueuedCount()).isZero();
  }

  @Test
  void releasesPermitAfterFailure() {
    AdmissionController controller = createController(0, Duration.ZERO);
    assertThatThrownBy(() ->
            controller.runWhenAdmitted(() -> {
              throw new IllegalStateException();
            }))
        .isInstanceOf(IllegalStateException.class);
    assertThat(controller.runWhenAdmitted(() -> "executed")).isEqualTo("executed");
  }

  @Test
  void rejectsQueuedAndNewStatementsAfterShutdown() {
    AdmissionController controller = createController(1, Duration.ofHours(1));
    CompletableFuture<String> queuedStatement =
        controller.runWhenAdmitted(() -> {
          CompletableFuture<String> statement = enqueueStatement(controller);
          controller.stopAdmitting();
          return statement;
        });
    assertThatThrownBy(queuedStatement::join)
        .cause()
        .isInstanceOfSatisfying(
            SetwiseException.class, e -> assertThat(e.sqlState()).isEqualTo("57P01"));
    assertThat(getRejectionState(controller)).isEqualTo("57P01");
  }
}
