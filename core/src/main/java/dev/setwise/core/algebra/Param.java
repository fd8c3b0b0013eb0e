package dev.setwise.core.algebra;

import dev.setwise.core.type.DataType;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A parameter bound at execution time: {@code :name} by name, and {@code ?} by position. */
public record Param(String name, DataType type) implements Expr {
  /** The current timestamp, read once per execution. */
  public static final Param NOW = new Param("$now", DataType.TIMESTAMPTZ);

  private static final Pattern SECRET_NAME =
      Pattern.compile(
          "pass(word|wd|phrase)|(^|_)(pass|pwd?|salt)($|_)|secret|token|credential"
              + "|(api|access|private|encryption|signing)_?key",
          Pattern.CASE_INSENSITIVE);

  /** Returns whether the value of the parameter {@code name} must stay out of plans and logs. */
  public static boolean isSecretName(String name) {
    return SECRET_NAME.matcher(name).find();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Param that && name.equals(that.name) && type.equals(that.type);
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }

  @Override
  public String toString() {
    return equals(NOW) ? "now()" : ":" + name;
  }
}
