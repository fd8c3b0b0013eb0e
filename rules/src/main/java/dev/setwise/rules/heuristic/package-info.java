/**
 * Logical rewrites that are beneficial only for some data. They consult indexes, estimates and
 * table locations, but not the cost model.
 */
@NullMarked
package dev.setwise.rules.heuristic;

import org.jspecify.annotations.NullMarked;
