/**
 * Gives expressions Oracle's meaning, by translating them to PostgreSQL's while they are bound. No
 * later phase knows of the dialect. The linter reads the same table of differences.
 */
@NullMarked
package dev.setwise.planner.bind.oracle;

import org.jspecify.annotations.NullMarked;
