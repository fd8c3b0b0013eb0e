/** The definitions that DDL statements carry, and their translation to an engine's SQL. */
@NullMarked
package dev.setwise.core.ddl;

import org.jspecify.annotations.NullMarked;
