package dev.setwise.planner.parse;

import dev.setwise.core.sql.SourceDialect;
import java.util.List;
import org.apache.calcite.sql.SqlBasicCall;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.parser.SqlParserPos;

/** {@code SET dialect}, which applies to the statements that follow it. */
public final class DialectStatement extends SqlBasicCall {
  private static final SqlOperator OPERATOR = OracleSyntax.createOperator("SET dialect");

  private final SourceDialect dialect;

  DialectStatement(SqlParserPos pos, SourceDialect dialect) {
    super(OPERATOR, List.of(), pos);
    this.dialect = dialect;
  }

  public SourceDialect getDialect() {
    return dialect;
  }
}
