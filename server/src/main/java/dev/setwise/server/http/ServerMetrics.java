package dev.setwise.server.http;

import dev.setwise.server.service.AdmissionController;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.LongAdder;

/** The server's counters and gauges, in Prometheus's text format. */
final class ServerMetrics {
  private final Map<Integer, LongAdder> requestCountByStatus = new ConcurrentSkipListMap<>();
  private final LongAdder totalNanos = new LongAdder();
  private final LongAdder sentBytes = new LongAdder();

  void recordResponse(HttpResponse response, long elapsedNanos) {
    requestCountByStatus.computeIfAbsent(response.status(), status -> new LongAdder()).increment();
    totalNanos.add(elapsedNanos);
    sentBytes.add(response.body().length);
  }

  String renderMetrics(long cursorCount, AdmissionController admission) {
    List<String> lines = new ArrayList<>();
    appendMetricHeader(lines, "requests_total", "Requests answered, by HTTP status.");
    requestCountByStatus.forEach(
        (status, count) -> lines.add("setwise_requests_total{code=\"" + status + "\"} " + count));
    appendMetric(
        lines, "request_seconds_total", "Time spent on requests.", totalNanos.doubleValue() / 1e9);
    appendMetric(lines, "sent_bytes_total", "Bytes of all replies.", sentBytes);
    appendMetric(lines, "connections", "Open client connections.", admission.getConnectionCount());
    appendMetric(lines, "cursors", "Results that hold connections at the sites.", cursorCount);
    appendMetric(
        lines,
        "statements_running",
        "Statements admitted and not yet answered.",
        admission.getRunningCount());
    appendMetric(
        lines,
        "statements_queued",
        "Statements that wait for their turn.",
        admission.getQueuedCount());
    Runtime jvm = Runtime.getRuntime();
    appendMetric(
        lines, "heap_used_bytes", "Java heap in use.", jvm.totalMemory() - jvm.freeMemory());
    return String.join("\n", lines);
  }

  private static void appendMetric(List<String> lines, String name, String help, Number value) {
    appendMetricHeader(lines, name, help);
    lines.add("setwise_" + name + " " + value);
  }

  private static void appendMetricHeader(List<String> lines, String name, String help) {
    lines.add("# HELP setwise_" + name + " " + help);
    lines.add("# TYPE setwise_" + name + (name.endsWith("_total") ? " counter" : " gauge"));
  }
}
