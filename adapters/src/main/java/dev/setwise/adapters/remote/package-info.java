/**
 * S3 and SFTP directories as a NIO file system. It references no client library, so that one is
 * loaded only when a statement uses its server.
 */
@NullMarked
package dev.setwise.adapters.remote;

import org.jspecify.annotations.NullMarked;
