package dev.setwise.planner.load;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.metadata.ColumnProfile;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes the target columns that a load fills itself: surrogate keys and SCD2 validity. */
public final class LoadLineage {
  private LoadLineage() {}

  /** Returns each generated column, and the expressions over the flow that determine its value. */
  public static Map<String, List<Expr>> describeGeneratedColumns(BoundLoad load) {
    Map<String, List<Expr>> inputsByColumn = new LinkedHashMap<>();
    for (ColumnProfile column : load.target().getVisibleColumns()) {
      if (column.equals(load.surrogate())
          || load.target().writeMetadata().getColumnMetadata(column).autoIncrement()) {
        inputsByColumn.put(column.name(), List.of());
      }
    }
    BoundLoad.Scd2Spec scd2 = load.scd2();
    if (scd2 != null) {
      inputsByColumn.put(
          scd2.validFrom().name(), listInputs(load, scd2.effectiveTime(), scd2.initialValidFrom()));
      inputsByColumn.put(
          scd2.validTo().name(), listInputs(load, scd2.effectiveTime(), scd2.openEnd()));
      if (scd2.currentFlag() != null) {
        inputsByColumn.put(scd2.currentFlag().name(), List.of());
      }
    }
    return inputsByColumn;
  }

  /**
   * Returns {@code values}, which are over the staged flow, and the flow's outputs that they use.
   */
  private static List<Expr> listInputs(BoundLoad load, @Nullable Expr... values) {
    List<Expr> inputs = new ArrayList<>(Stream.of(values).filter(Objects::nonNull).toList());
    for (Column column : Exprs.getReferencedColumns(List.copyOf(inputs))) {
      load.fields().stream()
          .filter(field -> field.value().equals(column))
          .forEach(field -> inputs.add(field.assignmentCast().input()));
    }
    return inputs;
  }
}
