/** Generates the files of a new project from a source's URL. */
@NullMarked
package dev.setwise.server.init;

import org.jspecify.annotations.NullMarked;
