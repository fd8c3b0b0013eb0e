/** JDBC batches: one prepared statement that is executed for many sets of parameter values. */
@NullMarked
package dev.setwise.planner.batch;

import org.jspecify.annotations.NullMarked;
