package dev.setwise.planner.bind;

import dev.setwise.core.ddl.Sequence;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The view of sequences that a statement is bound with. The default is that of a new session. */
public interface SequenceState {
  SequenceState DEFAULT = new SequenceState() {};

  /**
   * Applies a catalog {@code query} to a session that sees the transaction's sequences at {@code
   * site}.
   */
  default List<String> readCatalog(Site site, Function<SiteSession, List<String>> query) {
    try (SiteSession session = site.openSession(false)) {
      return query.apply(session);
    }
  }

  /**
   * Returns the session's current value of {@code sequence}, or null if the statement is only
   * validated.
   */
  default @Nullable Long getCurrentValue(Sequence sequence) {
    return null;
  }
}
