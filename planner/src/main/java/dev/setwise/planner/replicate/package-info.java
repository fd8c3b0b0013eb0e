/** Translates REPLICATE and the EVOLVE option of LOAD into DDL and LOAD statements. */
@NullMarked
package dev.setwise.planner.replicate;

import org.jspecify.annotations.NullMarked;
