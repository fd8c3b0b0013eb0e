package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.Sequence;
import dev.setwise.core.ddl.SequenceDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.ParseTrees;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlCharStringLiteral;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlUtil;
import org.jspecify.annotations.Nullable;

/**
 * Binds the sequence calls of one statement: {@code nextval}, {@code currval} and Oracle's
 * pseudo-columns. Each is a volatile function of the sequence's site, except a {@code currval}
 * whose sequence the statement does not advance, which is a constant.
 */
final class SequenceBinder {
  private static final String NEXT_VALUE = "nextval";
  private static final String CURRENT_VALUE = "currval";

  private record ResolvedSequence(Sequence sequence, String label, SequenceDialect dialect) {}

  private final BindState state;
  private final Map<List<Identifier>, ResolvedSequence> resolvedSequences = new HashMap<>();
  private final Set<Sequence> advancedSequences = new HashSet<>();
  private final Set<Sequence> constantSequences = new HashSet<>();

  /** The select lists and the rows of VALUES that have been bound, or are being bound. */
  private final List<List<SqlNode>> rows = new ArrayList<>();

  SequenceBinder(BindState state) {
    this.state = state;
  }

  /** Records the items of a select list or of a row of VALUES, before they are bound. */
  void addRow(List<SqlNode> items) {
    rows.add(items);
  }

  static boolean isSequenceCall(SqlCall call) {
    String name = call.getOperator().getName();
    return (isSequenceFunction(name) || name.equals("setval") || name.equals("lastval"))
        && call.getOperator().getNameAsId().isSimple();
  }

  /** Binds {@code nextval('s')} or {@code currval('s')}. */
  Expr bindCall(SqlCall call) {
    SqlNode argument = call.operandCount() == 1 ? call.operand(0) : null;
    while (argument instanceof SqlCall cast && cast.getKind() == SqlKind.CAST) {
      argument = cast.operand(0);
    }
    String function = call.getOperator().getName();
    if (!isSequenceFunction(function)) {
      throw new SetwiseException(SqlState.FEATURE_NOT_SUPPORTED, function + " is not supported")
          .withHint(
              "Read a sequence with currval, and reset it with EXECUTE AT schema $$ ALTER SEQUENCE ... $$.");
    }
    if (!(argument instanceof SqlCharStringLiteral text)) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              function + " of anything but one string constant is not supported")
          .withHint("Write " + function + "('schema.sequence').");
    }
    ResolvedSequence sequence = resolveSequence(parseName(text.getValueAs(String.class)));
    return function.equals(NEXT_VALUE)
        ? bindNextValue(sequence, call)
        : bindCurrentValue(sequence, call);
  }

  private static List<Identifier> parseName(String text) {
    String part = "\\s*+(\"(?:[^\"]|\"\")++\"|[^\\s.\"]++)\\s*+";
    Matcher name = Pattern.compile("(?:" + part + "\\.)?" + part).matcher(text);
    if (!name.matches()) {
      throw new SetwiseException(SqlState.INVALID_NAME, "invalid sequence name \"" + text + "\"")
          .withHint("Write schema.sequence.");
    }
    return Stream.of(name.group(1), name.group(2))
        .filter(Objects::nonNull)
        .map(word ->
            word.startsWith("\"")
                ? new Identifier(word.substring(1, word.length() - 1).replace("\"\"", "\""), true)
                : new Identifier(word.toLowerCase(Locale.ROOT), false))
        .toList();
  }

  /**
   * Binds {@code s.NEXTVAL} or {@code s.CURRVAL}. Returns null if {@code name} is neither, or is a
   * column.
   */
  @Nullable Expr bindPseudoColumn(SqlIdentifier name, NameScope scope) {
    String function = name.names.getLast();
    if (!isPseudoColumn(name, scope)) {
      return null;
    }
    ResolvedSequence sequence =
        resolveSequence(
            IntStream.range(0, name.names.size() - 1)
                .mapToObj(i -> Identifier.of(name, i))
                .toList());
    return function.equals(NEXT_VALUE) && !isRepeatedInRow(name)
        ? bindNextValue(sequence, name)
        : bindCurrentValue(sequence, name);
  }

  /**
   * Returns whether {@code name} has the form of a sequence's pseudo-column, and is no table's
   * column.
   */
  static boolean isPseudoColumn(SqlIdentifier name, NameScope scope) {
    if (!isSequenceFunction(name.names.getLast()) || name.isSimple() || name.names.size() > 3) {
      return false;
    }
    try {
      return scope
          .resolveRange(name)
          .findFieldsIgnoringCase(Identifier.fromLastPart(name))
          .isEmpty();
    } catch (SetwiseException noSuchTable) {
      return true;
    }
  }

  private static boolean isSequenceFunction(String name) {
    return name.equals(NEXT_VALUE) || name.equals(CURRENT_VALUE);
  }

  /**
   * Returns whether an earlier item of its row has advanced the sequence, which Oracle does once
   * per row.
   */
  @SuppressWarnings("ReferenceEquality") // The node is found by identity.
  private boolean isRepeatedInRow(SqlIdentifier name) {
    Predicate<SqlNode> isSameReference =
        node -> node instanceof SqlIdentifier other && other.names.equals(name.names);
    for (List<SqlNode> row : rows.reversed()) {
      for (int i = 0; i < row.size(); i++) {
        if (ParseTrees.anyMatch(row.get(i), node -> node == name)) {
          List<SqlNode> earlierItems = row.subList(0, i);
          if (earlierItems.stream().map(SqlUtil::stripAs).anyMatch(isSameReference)) {
            return true;
          } else if (earlierItems.stream()
              .anyMatch(item -> ParseTrees.anyMatch(item, isSameReference))) {
            throw new SetwiseException(
                    SqlState.FEATURE_NOT_SUPPORTED,
                    "repeating " + name + " after an expression that contains it is not supported")
                .withHint("Write CURRVAL for the later reference.");
          }
          return false;
        }
      }
    }
    return false;
  }

  private Expr bindNextValue(ResolvedSequence resolved, SqlNode node) {
    Sequence sequence = resolved.sequence();
    if (constantSequences.contains(sequence)) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "nextval of "
                  + resolved.label()
                  + " after its currval in one statement is not supported")
          .withHint("Put nextval first, or store currval with LET.");
    }
    advancedSequences.add(sequence);
    state.recordSourceSpan(sequence, node);
    return Call.of(
        createFunction(NEXT_VALUE, resolved, resolved.dialect().writeNextValue(sequence)),
        List.of(),
        DataType.BIGINT);
  }

  private Expr bindCurrentValue(ResolvedSequence resolved, SqlNode node) {
    Sequence sequence = resolved.sequence();
    SiteFunction function =
        createFunction(CURRENT_VALUE, resolved, resolved.dialect().writeCurrentValue(sequence));
    if (advancedSequences.contains(sequence)) {
      return Call.of(function, List.of(), DataType.BIGINT);
    }
    // The dependency keeps the statement within its session, and out of the plan cache.
    state.recordSiteFunction(function, node);
    constantSequences.add(sequence);
    return new Literal(
        DataType.BIGINT, state.tableResolver.getSequenceState().getCurrentValue(sequence));
  }

  private static SiteFunction createFunction(
      String function, ResolvedSequence resolved, String sql) {
    return new SiteFunction(
        function + "(" + resolved.label() + ")",
        resolved.sequence().site(),
        SiteFunction.escapeTemplate(sql),
        SiteFunction.Category.VOLATILE,
        0);
  }

  /**
   * Resolves a sequence's {@code name}. An unqualified one must be unique among the logical
   * schemas.
   */
  private ResolvedSequence resolveSequence(List<Identifier> name) {
    ResolvedSequence cached = resolvedSequences.get(name);
    if (cached != null) {
      return cached;
    }
    boolean isQualified = name.size() > 1;
    Map<Sequence, ResolvedSequence> matches = new LinkedHashMap<>();
    for (CatalogSchema schema :
        isQualified
            ? List.of(state.tableResolver.resolveCatalogSchema(name.getFirst()))
            : state.tableResolver.getCatalog().listLogicalSchemas()) {
      findSequences(schema, name.getLast(), isQualified)
          .forEach(match -> matches.putIfAbsent(match.sequence(), match));
    }
    String text = name.stream().map(Identifier::text).collect(Collectors.joining("."));
    if (matches.isEmpty()) {
      throw new SetwiseException(
          SqlState.UNDEFINED_TABLE, "sequence \"" + text + "\" does not exist");
    } else if (matches.size() > 1) {
      throw new SetwiseException(SqlState.AMBIGUOUS_ALIAS, "sequence \"" + text + "\" is ambiguous")
          .withHint(
              "Write "
                  + matches.values().stream()
                      .map(ResolvedSequence::label)
                      .collect(Collectors.joining(" or "))
                  + ".");
    }
    resolvedSequences.put(name, matches.values().iterator().next());
    return matches.values().iterator().next();
  }

  private List<ResolvedSequence> findSequences(
      CatalogSchema schema, Identifier name, boolean isQualified) {
    PhysicalSchema binding =
        schema.getPhysicalSchemas().size() == 1 ? schema.getFirstPhysicalSchema() : null;
    SequenceDialect dialect =
        binding == null || binding.getSite().getProfile().isFileSite()
            ? null
            : DdlDialect.of(binding.getSite().getProfile().requireDialect()).getSequenceDialect();
    if (binding == null || dialect == null) {
      if (isQualified) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "sequences are not supported in schema " + schema.getName())
            .withHint("Use a sequence at PostgreSQL or MariaDB, a serial column, or row_number().");
      }
      return List.of();
    }
    List<String> names;
    if (state
        .tableResolver
        .getSchemaOverlay()
        .isDeclaredSequence(binding.getSiteName(), binding.getPhysicalSchema(), name.text())) {
      names = List.of(name.text());
    } else if (binding.getSite().isFromSnapshot()) {
      // A snapshot lists no sequences, so a qualified name is assumed to exist.
      names = isQualified ? List.of(name.text()) : List.of();
    } else {
      names =
          state
              .tableResolver
              .getSequenceState()
              .readCatalog(
                  binding.getSite(),
                  session ->
                      dialect.findSequences(session, binding.getPhysicalSchema(), name.text()));
    }
    return name.findMatches(names).stream()
        .map(match ->
            new ResolvedSequence(
                new Sequence(binding.getSiteName(), binding.getPhysicalSchema(), match),
                schema.getName() + "." + match,
                dialect))
        .toList();
  }
}
