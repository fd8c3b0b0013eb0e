/**
 * Runs a directory of mappings: orders them by the tables that they read and write, selects among
 * them, runs them in parallel, and continues an interrupted or failed run.
 */
@NullMarked
package dev.setwise.planner.project;

import org.jspecify.annotations.NullMarked;
