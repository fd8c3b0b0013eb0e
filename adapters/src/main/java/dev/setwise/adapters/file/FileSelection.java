package dev.setwise.adapters.file;

import java.util.function.Predicate;

/**
 * Which of a table's files are read, and how.
 *
 * @param isSelected tests a file's label
 * @param skipsMalformedLines whether a malformed line is skipped, instead of failing its file
 */
record FileSelection(Predicate<String> isSelected, boolean skipsMalformedLines) {
  static final FileSelection ALL = new FileSelection(_ -> true, false);
}
