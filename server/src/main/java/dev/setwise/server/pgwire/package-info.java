/** PostgreSQL's frontend/backend protocol, with one thread for each connection. */
@NullMarked
package dev.setwise.server.pgwire;

import org.jspecify.annotations.NullMarked;
