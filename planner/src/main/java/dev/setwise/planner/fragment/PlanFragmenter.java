package dev.setwise.planner.fragment;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.sql.Dialect;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.rewrite.PruneColumns;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * Converts the fragment of a plan that executes at one site into a tree that the SQL emitter
 * accepts.
 */
public final class PlanFragmenter {
  private final Dialect dialect;
  private final UnaryOperator<Rel> resolveRemoteInput;
  private final Map<Rel, CteDefinition> definitionsByBody = new HashMap<>();

  /**
   * Creates a fragmenter for one statement.
   *
   * @param resolveRemoteInput returns the leaf that replaces a {@link Transfer}, a {@link CteScan}
   *     or the lookup side of a {@link KeyedJoin}
   */
  public PlanFragmenter(Dialect dialect, UnaryOperator<Rel> resolveRemoteInput) {
    this.dialect = dialect;
    this.resolveRemoteInput = resolveRemoteInput;
  }

  public Rel buildFragment(Rel rel) {
    return switch (rel) {
      case JoinDecisionNode _ -> buildFragment(rel.getChild());
      case Transfer _, CteScan _ -> resolveRemoteInput.apply(rel);
      case InlineCte with -> {
        CteDefinition definition = definitionsByBody.get(with.getBody());
        if (definition == null) {
          definition =
              new CteDefinition(
                  with.getCteScan().getDefinition().getName(), buildFragment(with.getBody()));
          definitionsByBody.put(with.getBody(), definition);
        }
        yield new CteScan(definition, with.getCteScan().getSourceColumns());
      }
      case KeyedJoin join -> rewriteKeyedJoin(join);
      case Join _ -> rewriteBoundJoin((Join) rel.mapChildren(this::buildFragment));
      case KeyFilter _ ->
          KeyRangeRewriter.rewriteKeyFilter((KeyFilter) rel.mapChildren(this::buildFragment));
      default -> rel.mapChildren(this::buildFragment);
    };
  }

  private Rel rewriteBoundJoin(Join join) {
    Rel rewritten = JoinToInListRewriter.rewriteJoin(join, dialect);
    return rewritten.equals(join) ? BoundKeyProbe.rewriteJoin(join, dialect) : rewritten;
  }

  private Rel rewriteKeyedJoin(KeyedJoin join) {
    KeyedJoin.Lookup lookup = join.getLookup();
    Rel driver = buildFragment(join.getDrivingInput());
    Rel matchingRows;
    if (lookup.transferMethod() == KeyedJoin.KeyTransferMethod.SUBQUERY) {
      Rel lookupInput = buildFragment(join.getLookupInput());
      KeyPushdownTarget path = KeyPushdownTarget.of(lookupInput, lookup.key());
      matchingRows =
          filterByKeys(
              lookupInput,
              path,
              driver,
              path.keyIndexes().stream().map(lookup.driverKey()::get).toList());
    } else {
      matchingRows = resolveRemoteInput.apply(join.getLookupInput());
    }
    List<Rel> inputs =
        lookup.drivingSide() == 0 ? List.of(driver, matchingRows) : List.of(matchingRows, driver);
    return join.toPlainJoin().withInputs(inputs);
  }

  /** Restricts {@code lookupInput} to the values of {@code key} in {@code driver}. */
  private Rel filterByKeys(Rel lookupInput, KeyPushdownTarget path, Rel driver, List<Column> key) {
    if (driver instanceof BufferedValues boundRows && key.size() == 1) {
      int[] keyIndex = {boundRows.getColumns().indexOf(key.getFirst())};
      Column keyCopy = key.getFirst().createCopy();
      Rel keys =
          new BufferedValues(
              List.of(keyCopy),
              boundRows.getBatches().stream().map(batch -> batch.selectColumns(keyIndex)).toList());
      Expr equality = Call.ofPredicate("=", path.key().getFirst(), keyCopy);
      return path.replaceTarget(
          lookupInput,
          rewriteBoundJoin(new Join(Join.JoinKind.SEMI, path.target(), keys, List.of(equality))));
    }
    PlanCopier.CopiedPlan keys =
        PlanCopier.copyPlan(
            PruneColumns.pruneAndProject(
                new Aggregate(driver, key, Map.of()), List.copyOf(new LinkedHashSet<>(key))));
    return path.joinWithKeys(lookupInput, keys.rel(), key.stream().map(keys::mapToCopy).toList());
  }
}
