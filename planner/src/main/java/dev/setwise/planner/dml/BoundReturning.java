package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.metadata.ColumnProfile;
import java.util.List;
import java.util.Map;

/**
 * A RETURNING clause: a query over one row for each changed row.
 *
 * @param definition stands for the changed rows in {@code query}, and is replaced by them once they
 *     are known. Its tree is not executed, and only gives the lineage of their columns.
 * @param storedColumns the referenced columns of the target. They have a deleted row's old values,
 *     and any other row's new values.
 * @param sourceColumns the referenced columns of the statement's source
 * @param action the value of {@code merge_action()}
 */
record BoundReturning(
    CteDefinition definition,
    Map<Column, ColumnProfile> storedColumns,
    List<Column> sourceColumns,
    Column action,
    Query query) {}
