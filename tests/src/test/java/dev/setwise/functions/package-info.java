/** Checks every function in Java and at each site against a real PostgreSQL. */
@NullMarked
package dev.setwise.functions;

import org.jspecify.annotations.NullMarked;
