package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A table, subquery or join of a FROM clause, with the alias that qualifies its columns. */
final class RangeVariable {
  /** The alias; empty if there is none. */
  final String alias;

  /** The stored table that it reads directly, or null. */
  final @Nullable TableReference table;

  final List<BoundField> fields;

  /**
   * Whether unqualified names resolve to its columns; false for the inputs of a join with USING.
   */
  final boolean allowsUnqualifiedNames;

  /** A column that is NULL only where an outer join has null-extended the row, if one is needed. */
  @Nullable Column rowMarker;

  private @Nullable Map<String, List<BoundField>> fieldsByFoldedName;

  RangeVariable(
      String alias,
      @Nullable TableReference table,
      List<BoundField> fields,
      boolean allowsUnqualifiedNames) {
    this.alias = alias;
    this.table = table;
    this.fields = fields;
    this.allowsUnqualifiedNames = allowsUnqualifiedNames;
  }

  RangeVariable toQualifiedOnly() {
    RangeVariable qualifiedRange = new RangeVariable(alias, table, fields, false);
    qualifiedRange.rowMarker = rowMarker;
    return allowsUnqualifiedNames ? qualifiedRange : this;
  }

  /** Returns the fields of {@code alias.*}. */
  List<BoundField> listStarFields() {
    return fields.stream().filter(field -> !field.hidden()).toList();
  }

  /** Returns the fields whose name equals {@code name}, ignoring case. */
  List<BoundField> findFieldsIgnoringCase(Identifier name) {
    if (fieldsByFoldedName == null) {
      fieldsByFoldedName = new HashMap<>();
      for (BoundField field : fields) {
        fieldsByFoldedName
            .computeIfAbsent(Identifier.foldCase(field.name()), key -> new ArrayList<>(1))
            .add(field);
      }
    }
    return fieldsByFoldedName.getOrDefault(Identifier.foldCase(name.text()), List.of());
  }

  /**
   * Returns the single field in {@code ranges} to which the unqualified {@code name} resolves, or
   * null.
   */
  static @Nullable BoundField findField(List<RangeVariable> ranges, Identifier name) {
    List<BoundField> candidates = new ArrayList<>();
    for (RangeVariable range : ranges) {
      if (range.allowsUnqualifiedNames) {
        candidates.addAll(range.findFieldsIgnoringCase(name));
      }
    }
    List<BoundField> matches = name.findMatches(candidates, BoundField::name);
    if (matches.size() > 1) {
      StringJoiner choices = new StringJoiner(" or ", "Write ", ".").setEmptyValue("");
      for (RangeVariable range : ranges) {
        List<BoundField> rangeMatches =
            name.findMatches(range.findFieldsIgnoringCase(name), BoundField::name);
        if (rangeMatches.size() == 1 && !range.alias.isEmpty()) {
          choices.add(range.alias + "." + rangeMatches.get(0).name());
        }
      }
      throw new SetwiseException(SqlState.AMBIGUOUS_COLUMN, "column " + name + " is ambiguous")
          .withHint(choices.length() == 0 ? null : choices.toString());
    }
    return matches.isEmpty() ? null : matches.get(0);
  }

  /**
   * Returns the fields that unqualified names can reference, including hidden ones, in the order of
   * {@code *}.
   */
  static List<BoundField> listVisibleFields(List<RangeVariable> ranges) {
    List<BoundField> visibleFields = new ArrayList<>();
    for (RangeVariable range : ranges) {
      if (range.allowsUnqualifiedNames) {
        visibleFields.addAll(range.fields);
      }
    }
    return visibleFields;
  }
}
