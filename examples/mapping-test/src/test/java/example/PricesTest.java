package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.setwise.Plan;
import dev.setwise.Setwise;
import dev.setwise.spi.algebra.Strategy;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class PricesTest {
  private static final Path MAPPING = Path.of("mappings/prices.sql");
  private static final Path RESOURCES = Path.of("src/test/resources");
  private static final Path SNAPSHOT = RESOURCES.resolve("prod.json");

  @Test
  void inProductionItLooksTheBooksUpByIndex() {
    try (Setwise prod = Setwise.fromSnapshot(SNAPSHOT)) {
      Plan plan = prod.plan(MAPPING, Map.of());

      assertEquals(List.of(Strategy.PER_ROW_LOOKUP), plan.strategies(), plan::toString);
      assertTrue(plan.sites().containsAll(Set.of("shop_prod", "warehouse")), plan::toString);
      assertFalse(plan.fullScans().contains("shop.books"), plan::toString);
    }
  }

  @Test
  void itUpdatesKnownBooksAndAddsNewOnes() {
    Clock morning = Clock.fixed(Instant.parse("2025-03-01T06:00:00Z"), ZoneOffset.UTC);
    try (Setwise test = Setwise.fromSnapshot(SNAPSHOT, RESOURCES.resolve("fixtures"))) {
      test.withClock(morning).run(MAPPING, Map.of());

      assertEquals(
          List.of(), test.differences("dm.prices", RESOURCES.resolve("expected/prices.csv")));
    }
  }
}
