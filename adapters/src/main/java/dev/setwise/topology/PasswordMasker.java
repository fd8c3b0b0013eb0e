package dev.setwise.topology;

import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Masks passwords in a line of a topology, preserving the column of every other character. */
final class PasswordMasker {
  /**
   * Matches a key's value (quoted, or up to the next key of an inline mapping), a URL parameter,
   * and the password before a URL's host. A malformed line may lack a closing quote.
   */
  private static final Pattern SECRET =
      Pattern.compile(
          "(?i)(?:p[as]{1,5}w\\w*+|pwd|secret|token|passphrase|secret\\w*key)[\"']?(?:=([^&;\\s\"]*+)|[\\s:=]++"
              + "(\"(?:[^\"\\\\]++|\\\\.)*+\"[^,}]*+|'(?:[^']++|'')*+'[^,}]*+|.*?(?=,\\s*\\w+:\\s|$)))"
              + "|(?://|thin:)[^\\s/:@]*+[:/](\\S*)@");

  private static final int MAX_LINE_LENGTH = 2000;

  private PasswordMasker() {}

  static String maskPasswords(String line) {
    if (line.length() > MAX_LINE_LENGTH) {
      return "";
    }
    char[] masked = line.toCharArray();
    Matcher matcher = SECRET.matcher(line);
    while (matcher.find()) {
      for (int group = 1; group <= matcher.groupCount(); group++) {
        String secret = matcher.group(group);
        if (secret != null && !secret.matches("[\"']?\\$\\{\\w+}[\"']?[\\s}]*")) {
          Arrays.fill(masked, matcher.start(group), matcher.end(group), '*');
        }
      }
    }
    return new String(masked);
  }
}
