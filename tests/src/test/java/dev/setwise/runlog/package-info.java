/** Tests of the run log, through {@code setwise log} and the console's run pages. */
package dev.setwise.runlog;
