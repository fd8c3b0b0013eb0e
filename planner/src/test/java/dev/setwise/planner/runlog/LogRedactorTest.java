package dev.setwise.planner.runlog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.spi.SetwiseException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LogRedactorTest {
  /** An empty third column means that the message is unchanged. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          22P02 | column "n": invalid input syntax for type integer: "a" "b" | column "n": invalid input syntax for type integer: "?"
          23505 | Duplicate entry 'o'x' for key 'PRIMARY'                    | Duplicate entry '?' for key 'PRIMARY'
          23505 | Duplicate key "id: 7" violates primary key constraint      | Duplicate key "?" violates primary key constraint
          23503 | Key (a, b)=(7, x) y) is not present in table "p".          | Key (a, b)=(?) is not present in table "p".
          23514 | Failing row contains (7, ana).                             | Failing row contains (?).
          22000 | The value is 2026-01-31. Use APPEND NEW KEY.               | The value is ?. Use APPEND NEW KEY.
          22008 | date field value out of range: 2026-13-1                   | date field value out of range: ?
          22003 | Overflow in multiplication of INT32 (70000 * -80000)       | Overflow in multiplication of INT32 (? * ?)
          22007 | 2026.csv, line 12: "31.2" in column "day" is ambiguous     | 2026.csv, line 12: "?" in column "day" is ambiguous
          22018 | Could not convert string 'first line                       | Could not convert string '?'
          XX000 | NumberFormatException: For input string: "ana"             | NumberFormatException: For input string: "?"
          08001 | cannot reach jdbc:x://etl:p@ss@db/shop?password=abc&a=b    | cannot reach jdbc:x://etl:****@db/shop?password=***&a=b
          42501 | the token tr0ub4dor has expired                            | the token ********* has expired
          22003 | a value does not fit numeric(10, 2)                        |
          23502 | dm.people rejects 3 of 5 rows, exceeding the limit of 1 rows |
          23514 | new row for relation "t" violates check constraint "positive" |
          22P04 | For other conventions, set the file option escape: '\\' or quote: "". |
          22012 | The file is inbox."sales 1.csv". Add REJECT TO. |
          42703 | dm.people has no column "nmae". Did you mean "name"?       |
          28P01 | password authentication failed for user "etl"              |
          """)
  void redactsValuesAndKeepsNames(String sqlState, String message, String expected) {
    SetwiseException redacted =
        new LogRedactor(List.of("tr0ub4dor"))
            .redactError(new SetwiseException(sqlState, message).withHint(message));
    assertThat(redacted.getMessage()).isEqualTo(expected == null ? message : expected);
    assertThat(redacted.getHint()).isEqualTo(redacted.getMessage());
  }
}
