package dev.setwise.planner.parse;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * The list of a {@code FOR EACH ... IN NEW FILES}.
 *
 * @param files a schema, and a table name or pattern
 * @param minAge the interval of OLDER THAN
 */
public record NewFilesClause(
    SqlIdentifier files,
    @Nullable SqlNode minAge,
    @Nullable SqlIdentifier archiveSchema,
    @Nullable SqlIdentifier rejectSchema) {

  /** Returns {@code SELECT * FROM files}, which stands for the clause in a search for reads. */
  SqlNode toQuery() {
    SqlParserPos pos = files.getParserPosition();
    SqlNodeList items = SqlNodeList.of(SqlIdentifier.star(pos));
    return new SqlSelect(
        pos, null, items, files, null, null, null, null, null, null, null, null, null);
  }

  /** Returns the pattern in each schema to which files are moved. */
  List<SqlIdentifier> listDestinations() {
    return Stream.of(archiveSchema, rejectSchema)
        .filter(Objects::nonNull)
        .map(this::qualifyPattern)
        .toList();
  }

  public String getPattern() {
    return files.names.getLast();
  }

  /** Returns the name of the pattern in {@code schema}. */
  public SqlIdentifier qualifyPattern(SqlIdentifier schema) {
    SqlParserPos pos = schema.getParserPosition();
    return new SqlIdentifier(
        List.of(schema.getSimple(), getPattern()),
        null,
        pos,
        List.of(schema.getComponentParserPosition(0), pos.withQuoting(true)));
  }
}
