package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.LoadReferenceModel.FlowRow;
import dev.setwise.loads.LoadReferenceModel.LoadSpec;
import dev.setwise.loads.LoadReferenceModel.StoredRow;
import dev.setwise.spi.SetwiseException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Tests that random sequences of loads, in every mode and from every source type, leave each
 * engine's tables equal to those of {@link LoadReferenceModel}. Set -Dsetwise.loads.seeds=200 for
 * more sequences.
 */
class LoadModelTest extends WarehouseFixture {
  private static final int SEED_COUNT = Integer.getInteger("setwise.loads.seeds", 2);
  private static final int LOAD_COUNT = 20;
  private static final List<String> MODES =
      List.of("APPEND", "REPLACE", "APPEND NEW", "UPSERT", "SYNC", "SCD2", "SCD2");
  private static final String COLUMNS = "id int, name varchar(8), amount int, seq int";
  private static final LocalDate START_DATE = LocalDate.of(2026, 1, 1);

  @ParameterizedTest
  @MethodSource("listEngines")
  void matchesReferenceModel(String engine) {
    TestWarehouse.ENGINES.forEach(source ->
        warehouse.recreateTable(
            source, "flow", "id int, name varchar(20), amount varchar(10), seq int, gone int"));
    Set<String> modeOutcomes = new HashSet<>();
    for (int seed = 0; seed < SEED_COUNT; seed++) {
      Random random = new Random(31L * seed + engine.hashCode());
      // Sequences with an even seed have a primary key, and therefore use only the modes that
      // preserve key uniqueness.
      boolean hasPrimaryKey = seed % 2 == 0;
      warehouse.recreateTable(
          engine, "t", hasPrimaryKey ? COLUMNS.replaceFirst("int", "int PRIMARY KEY") : COLUMNS);
      warehouse.recreateTable(
          engine,
          "h",
          COLUMNS
              + ", valid_from date NOT NULL, valid_to date, is_current char(1)"
              + (hasPrimaryKey ? ", PRIMARY KEY (id, valid_from)" : ""));
      warehouse.recreateTable(engine, "bad", COLUMNS + ", gone int, reject_check varchar(20)");
      LoadReferenceModel model = new LoadReferenceModel();
      for (int step = 0; step < LOAD_COUNT; step++) {
        LoadSpec spec = generateSpec(random, hasPrimaryKey, step);
        List<FlowRow> flow = generateFlow(random, spec);
        String sql = buildLoadSql(engine, spec, createSource(random, engine, flow));
        String description = "seed " + seed + ", load " + step + ": " + sql + " of " + flow;
        boolean succeeds = compareWithModel(engine, model, spec, flow, sql, description, false);
        if (succeeds && random.nextInt(3) == 0) {
          compareWithModel(engine, model, spec, flow, sql, "repeat of " + description, true);
        }
        modeOutcomes.add(spec.mode() + succeeds);
      }
    }
    MODES.forEach(mode -> assertThat(modeOutcomes).contains(mode + true));
  }

  private boolean compareWithModel(
      String engine,
      LoadReferenceModel model,
      LoadSpec spec,
      List<FlowRow> flow,
      String sql,
      String description,
      boolean isRepeat) {
    List<String> previousState = formatModelState(model);
    boolean succeeds = model.applyLoad(spec, flow);
    try {
      long changedRowCount = warehouse.executeUpdate(sql);
      assertThat(succeeds).as(description).isTrue();
      if (isRepeat && formatModelState(model).equals(previousState)) {
        assertThat(changedRowCount).as(description).isZero();
      }
    } catch (SetwiseException e) {
      assertThat(succeeds).as("%s: %s", description, e.render()).isFalse();
      assertThat(e.sqlState())
          .as("%s: %s", description, e.render())
          .isIn("22000", "23502", "23505", "23514", "P0002");
    }
    List<String> actualRows =
        new ArrayList<>(warehouse.queryRows("SELECT * FROM " + engine + ".t"));
    actualRows.addAll(warehouse.queryRows("SELECT * FROM " + engine + ".h"));
    assertThat(actualRows)
        .as(description)
        .containsExactlyInAnyOrderElementsOf(formatModelState(model));
    assertThat(warehouse.queryRows("SELECT id, name, reject_check FROM " + engine + ".bad"))
        .as(description)
        .containsExactlyInAnyOrderElementsOf(
            model.rejects.stream().map(row -> row.replace("null|", "NULL|")).toList());
    return succeeds;
  }

  private static List<String> formatModelState(LoadReferenceModel model) {
    Function<StoredRow, String> formatRow =
        row -> row.id() + "|" + row.name() + "|" + row.amount() + "|" + row.seq();
    return Stream.concat(
            model.table.stream().map(formatRow),
            model.history.stream()
                .map(version ->
                    formatRow.apply(version.row())
                        + "|"
                        + START_DATE.plusDays(version.validFrom())
                        + "|"
                        + (version.validTo() == null
                            ? "null|Y"
                            : START_DATE.plusDays(version.validTo()) + "|N")))
        .map(row -> row.replace("null", "NULL"))
        .sorted()
        .toList();
  }

  private static LoadSpec generateSpec(Random random, boolean hasPrimaryKey, int step) {
    String mode =
        MODES.get(
            hasPrimaryKey ? 2 + random.nextInt(MODES.size() - 2) : random.nextInt(MODES.size()));
    boolean hasKey = MODES.indexOf(mode) > 1;
    boolean closeMissing = mode.equals("SCD2") && random.nextBoolean();
    boolean removesMissingRows = closeMissing || mode.equals("SYNC") || mode.equals("REPLACE");
    return new LoadSpec(
        mode,
        hasKey && random.nextBoolean(),
        random.nextBoolean(),
        (mode.equals("UPSERT") || mode.equals("SYNC")) && random.nextBoolean(),
        removesMissingRows && random.nextInt(3) == 0,
        !removesMissingRows && !mode.equals("SCD2") && random.nextInt(3) == 0,
        closeMissing,
        removesMissingRows && random.nextBoolean(),
        List.of(-1, 1, 100, 100, 100, 100).get(random.nextInt(6)),
        step / 2 + random.nextInt(3));
  }

  @SafeVarargs
  private static <T> T chooseRandomElement(Random random, T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /**
   * Generates a flow. Under LATEST BY its rows have distinct sequence numbers, so the model needs
   * no tie-breaker.
   */
  private static List<FlowRow> generateFlow(Random random, LoadSpec spec) {
    List<Integer> sequenceNumbers = new ArrayList<>(Arrays.asList(null, 1, 2, 3, 4, 5, 6, 7));
    Collections.shuffle(sequenceNumbers, random);
    List<FlowRow> rows = new ArrayList<>();
    for (int remainingRows = random.nextInt(7); remainingRows > 0; remainingRows--) {
      rows.add(
          new FlowRow(
              random.nextInt(12) == 0 ? null : random.nextInt(8),
              chooseRandomElement(random, "oak", "OAK", "oak ", "élm", null),
              chooseRandomElement(random, "1", "1", "2", "2", "3", "3", "-1", "x", null),
              spec.latest()
                  ? sequenceNumbers.get(remainingRows)
                  : chooseRandomElement(random, 1, 2, 2, 7, null),
              random.nextInt(4) == 0));
    }
    return rows;
  }

  /**
   * Stores {@code flow} in a file or a database table, most often in the target's database, and
   * returns the FROM item that reads it.
   */
  private String createSource(Random random, String engine, List<FlowRow> flow) {
    String source = chooseRandomElement(random, engine, engine, "pg", "maria", "lite", "inbox");
    List<List<Object>> rows =
        flow.stream()
            .map(row ->
                Arrays.<Object>asList(
                    row.id(), row.name(), row.amount(), row.seq(), row.deleted() ? 1 : 0))
            .toList();
    if (source.equals("inbox") && !flow.isEmpty()) {
      String name = "flow" + Long.toHexString(random.nextLong());
      warehouse.writeFile(
          "inbox/" + name + ".csv",
          rows.stream()
              .map(row -> joinValues(row, "", "\""))
              .collect(Collectors.joining("\n", "id,name,amount,seq,gone\n", "\n")));
      return "(SELECT CAST(id AS int) AS id, name, amount, CAST(seq AS int) AS seq, gone FROM inbox."
          + name
          + ") f";
    }
    source = source.equals("inbox") ? engine : source;
    warehouse.executeDirectly(
        source,
        "DELETE FROM flow;"
            + rows.stream()
                .map(row -> "INSERT INTO flow VALUES (" + joinValues(row, "NULL", "'") + ");")
                .collect(Collectors.joining()));
    // A column that is already numeric needs no conversion in the JVM.
    return flow.stream().allMatch(FlowRow::isConvertible)
        ? "(SELECT id, name, CAST(amount AS bigint) AS amount, seq, gone FROM "
            + source
            + ".flow) f"
        : source + ".flow";
  }

  private static String joinValues(List<Object> row, String nullText, String quote) {
    return row.stream()
        .map(value ->
            value == null
                ? nullText
                : value instanceof String ? quote + value + quote : value.toString())
        .collect(Collectors.joining(","));
  }

  private static String buildLoadSql(String engine, LoadSpec spec, String source) {
    boolean isScd2 = spec.mode().equals("SCD2");
    return "LOAD "
        + engine
        + (isScd2 ? ".h " : ".t ")
        + spec.mode()
        + (MODES.indexOf(spec.mode()) > 1 ? " KEY (id)" : "")
        + (isScd2
            ? " TRACK (name) VALID (valid_from, valid_to) CURRENT is_current EFFECTIVE (DATE '"
                + START_DATE.plusDays(spec.effectiveDay())
                + "')"
            : "")
        + (spec.latest() ? " LATEST BY seq" : "")
        + (spec.deleteWhen() ? " DELETE WHEN gone = 1" : "")
        + (spec.incremental() ? " INCREMENTAL BY seq" : "")
        + (spec.closeMissing() ? " CLOSE MISSING" : "")
        + (spec.within() ? " WITHIN (id % 2 = 0)" : "")
        + (spec.allowEmpty() ? " ALLOW EMPTY" : "")
        + (spec.check() ? " CHECK positive (amount >= 0)" : "")
        + (spec.rejectLimit() >= 0
            ? " REJECT INTO " + engine + ".bad LIMIT " + spec.rejectLimit() + " ROWS"
            : "")
        + " AS SELECT id, name, amount, seq"
        + (spec.deleteWhen() ? ", gone" : "")
        + " FROM "
        + source;
  }
}
