/** The interactive shell, on JLine. */
@NullMarked
package dev.setwise.server.shell;

import org.jspecify.annotations.NullMarked;
