/** PostgreSQL's binary value format, for the adapter's COPY and the server's wire protocol. */
@NullMarked
package dev.setwise.adapters.pgformat;

import org.jspecify.annotations.NullMarked;
