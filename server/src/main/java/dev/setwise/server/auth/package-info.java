/** Users, their grants and their password verifiers, for every protocol. */
@NullMarked
package dev.setwise.server.auth;

import org.jspecify.annotations.NullMarked;
