package dev.setwise.spi;

/**
 * A record of a text file that a scan has skipped because it cannot be parsed.
 *
 * @param file the path relative to the server's directory
 * @param line the number of the record's first line, from 1
 * @param text the record's text, without its final line break
 * @param reason the error that a strict scan reports, with the file and line
 */
public record MalformedLine(String file, long line, String text, String reason) {}
