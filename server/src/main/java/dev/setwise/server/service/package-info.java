/** What the server's protocols share: engines, limits, admission control and TLS. */
@NullMarked
package dev.setwise.server.service;

import org.jspecify.annotations.NullMarked;
