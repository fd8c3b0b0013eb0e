/** Lists the rows in which two tables or queries differ. */
@NullMarked
package dev.setwise.planner.diff;

import org.jspecify.annotations.NullMarked;
