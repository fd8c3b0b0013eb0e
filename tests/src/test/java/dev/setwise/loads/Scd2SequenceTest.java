package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests SCD2 flows that have several changes of one key. */
class Scd2SequenceTest extends WarehouseFixture {
  private static final String COLUMNS =
      "version_key int PRIMARY KEY, id varchar(9), segment varchar(9), note varchar(9), valid_from int, valid_to int, is_current int";

  private record Change(String id, int day, String segment, String note) {
    String toSql() {
      return "('%s', %d, CAST(%s AS text), '%s')"
          .formatted(id, day, segment == null ? "NULL" : "'" + segment + "'", note);
    }
  }

  private long loadChanges(String table, String options, List<Change> changes) {
    return warehouse.executeUpdate(
        """
        LOAD %s SCD2 KEY (id) TRACK (segment) VALID (valid_from, valid_to) CURRENT is_current
          EFFECTIVE (day) SURROGATE version_key %s
        AS SELECT * FROM (VALUES %s) v (id, day, segment, note)
        """
            .formatted(
                table,
                options,
                changes.stream().map(Change::toSql).collect(Collectors.joining(", "))));
  }

  private List<String> readHistory(String table) {
    return warehouse.queryRows(
        "SELECT id, segment, note, valid_from, valid_to, is_current FROM "
            + table
            + " ORDER BY id, valid_from");
  }

  /** The reference is one load for each day, which has one change of each key. */
  @ParameterizedTest
  @MethodSource("listEngines")
  void equalsOneLoadForEachChange(String engine) {
    Random random = new Random(engine.hashCode());
    String options = engine.equals("pg") ? "" : "OPEN END 99 FIRST FROM -1";
    List<Change> initialChanges = new ArrayList<>();
    List<Change> changes = new ArrayList<>();
    for (int key = 0; key < 60; key++) {
      if (key % 3 > 0) {
        initialChanges.add(new Change("k" + key, 1, "a", "old"));
      }
      // The keys whose remainder is 2 are closed on day 2.
      for (int day = key % 3 == 2 ? 2 : 1; day <= 5; day++) {
        if (random.nextInt(3) > 0) {
          changes.add(
              new Change(
                  "k" + key,
                  day,
                  Arrays.asList("a", "a", "b", null).get(random.nextInt(4)),
                  "n" + random.nextInt(2)));
        }
      }
    }
    Collections.shuffle(changes, random);
    for (String table : List.of("actual", "expected")) {
      warehouse.recreateTable(engine, table, COLUMNS);
      loadChanges(engine + "." + table, options.replace("FIRST FROM -1", ""), initialChanges);
      warehouse.executeUpdate(
          "UPDATE %s.%s SET valid_to = 2, is_current = 0 WHERE substr(id, 2)::int %% 3 = 2"
              .formatted(engine, table));
    }
    changes.stream()
        .collect(Collectors.groupingBy(Change::day, TreeMap::new, Collectors.toList()))
        .forEach((day, changesOfDay) -> loadChanges(engine + ".expected", options, changesOfDay));

    loadChanges(engine + ".actual", options, changes);

    assertThat(readHistory(engine + ".actual"))
        .hasSizeGreaterThan(100)
        .isEqualTo(readHistory(engine + ".expected"));
    assertThat(loadChanges(engine + ".actual", options, changes))
        .as("rows changed by a second load")
        .isZero();
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void rejectsAmbiguousAndConflictingChanges(String engine) {
    String table = engine + ".history";
    warehouse.recreateTable(engine, "history", COLUMNS);
    assertThat(
            loadChanges(
                table, "", List.of(new Change("x", 5, "b", "n"), new Change("x", 1, "a", "n"))))
        .isEqualTo(2);

    loadChanges(
        table,
        "REJECT INTO " + engine + ".history_rejects LIMIT 9 ROWS",
        List.of(
            new Change("x", 1, "a", "n"),
            new Change("x", 3, "b", "n"),
            new Change("x", 7, "c", "n"),
            new Change("x", 7, "d", "n"),
            new Change("x", 8, "e", "n")));

    assertThat(
            warehouse.queryRows("SELECT day, reject_check FROM " + table + "_rejects ORDER BY 1"))
        .containsExactly("3|stale", "7|duplicate_key", "7|duplicate_key");
    assertThat(
            warehouse.queryRows(
                "SELECT version_key, segment, valid_from, valid_to FROM " + table + " ORDER BY 1"))
        .containsExactly("1|a|1|5", "2|b|5|8", "3|e|8|NULL");
  }

  @Test
  void rejectsKeysThatOnlyCollationMakesEqual() {
    warehouse.recreateTable("maria", "spellings", COLUMNS);
    assertThatThrownBy(() ->
            loadChanges(
                "maria.spellings",
                "",
                List.of(new Change("x", 1, "a", "n"), new Change("X", 2, "b", "n"))))
        .hasMessageContaining("rejects 2 of 2 rows");
  }

  @Test
  void keepsOnlyLatestChangeWithLatestBy() {
    warehouse.recreateTable("pg", "latest", COLUMNS);
    loadChanges(
        "pg.latest",
        "LATEST BY day",
        List.of(new Change("x", 1, "a", "n"), new Change("x", 2, "b", "n")));
    assertThat(readHistory("pg.latest")).containsExactly("x|b|n|2|NULL|1");
  }
}
