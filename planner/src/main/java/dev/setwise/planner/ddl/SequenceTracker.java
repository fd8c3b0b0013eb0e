package dev.setwise.planner.ddl;

import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.Sequence;
import dev.setwise.core.ddl.SequenceDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.bind.SequenceState;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A session's current value of each sequence. A server keeps that value by connection, but each
 * transaction borrows any pooled connection. The values that a transaction has drawn are therefore
 * read before it commits, and those that other sessions have left on its connection are ignored.
 */
public final class SequenceTracker {
  private final Context context;

  /** The values as of the last commit. */
  private final Map<Sequence, Long> committedValues = new HashMap<>();

  /**
   * The sequences that the transaction may advance, each with the value that its connection had
   * before.
   */
  private final Map<Sequence, Optional<Long>> initialValues = new HashMap<>();

  public SequenceTracker(Context context) {
    this.context = context;
  }

  /** Returns the state to bind a statement with. Values are read only if it {@code isExecuted}. */
  public SequenceState createState(FederatedTransaction transaction, boolean isExecuted) {
    return new SequenceState() {
      @Override
      public List<String> readCatalog(Site site, Function<SiteSession, List<String>> query) {
        return transaction.withSession(site.getName(), query);
      }

      @Override
      public @Nullable Long getCurrentValue(Sequence sequence) {
        Long value = isExecuted ? findCurrentValue(sequence, transaction) : null;
        if (value == null && isExecuted) {
          throw new SetwiseException(
                  SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "currval of sequence \""
                      + sequence.name()
                      + "\" is not yet defined in this session")
              .withHint(
                  "Call nextval first. To read the value that a column's default draws, use RETURNING.");
        }
        return value;
      }
    };
  }

  /**
   * Precedes a statement that writes {@code servers}, where it calls nextval of the sequences among
   * {@code boundElements}. A column's default may advance any other.
   */
  public void beginStatement(
      Collection<Object> boundElements, List<String> servers, FederatedTransaction transaction) {
    List<Sequence> sequences = new ArrayList<>(committedValues.keySet());
    for (Object element : boundElements) {
      if (element instanceof Sequence sequence) {
        sequences.add(sequence);
      }
    }
    for (Sequence sequence : sequences) {
      if (servers.contains(sequence.site()) && !initialValues.containsKey(sequence)) {
        transaction.getWriteSession(sequence.site());
        initialValues.put(
            sequence,
            getDialect(sequence).readsOnlyOwnTransaction()
                ? Optional.empty()
                : Optional.ofNullable(readValue(sequence, transaction)));
      }
    }
  }

  private @Nullable Long findCurrentValue(Sequence sequence, FederatedTransaction transaction) {
    boolean isReadable =
        transaction.getWrittenSites().contains(sequence.site())
            && (initialValues.containsKey(sequence)
                || getDialect(sequence).readsOnlyOwnTransaction());
    Long value = isReadable ? readValue(sequence, transaction) : null;
    return value == null
            || initialValues.getOrDefault(sequence, Optional.empty()).equals(Optional.of(value))
        ? committedValues.get(sequence)
        : value;
  }

  private @Nullable Long readValue(Sequence sequence, FederatedTransaction transaction) {
    return transaction.<@Nullable Long>withSession(
        sequence.site(), session -> getDialect(sequence).readCurrentValue(session, sequence));
  }

  private SequenceDialect getDialect(Sequence sequence) {
    return Objects.requireNonNull(
        DdlDialect.of(context.getSite(sequence.site()).getProfile().requireDialect())
            .getSequenceDialect());
  }

  /** Saves the values that {@code transaction} has drawn, before it commits. */
  public void saveValues(FederatedTransaction transaction) {
    for (Sequence sequence : initialValues.keySet()) {
      committedValues.compute(sequence, (_, _) -> findCurrentValue(sequence, transaction));
    }
    initialValues.clear();
  }

  /** Makes the values undefined that a transaction may have changed before its rollback. */
  public void discardValues() {
    committedValues.keySet().removeAll(initialValues.keySet());
    initialValues.clear();
  }
}
