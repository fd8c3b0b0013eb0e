/**
 * The parts of {@code FOR EACH ... IN NEW FILES}: finding the complete files, recording the loaded
 * ones, and moving them after the commit.
 */
@NullMarked
package dev.setwise.planner.newfiles;

import org.jspecify.annotations.NullMarked;
