/** The remote store for SFTP, on Apache MINA SSHD. */
@NullMarked
package dev.setwise.adapters.remote.sftp;

import org.jspecify.annotations.NullMarked;
