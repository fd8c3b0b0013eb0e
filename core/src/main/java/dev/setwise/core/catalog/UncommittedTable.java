package dev.setwise.core.catalog;

import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableProfile;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A table as the transaction that has created, changed or dropped it sees it.
 *
 * @param profile null if it is dropped
 * @param foreignKeys its own foreign keys
 */
public record UncommittedTable(@Nullable TableProfile profile, List<ForeignKey> foreignKeys) {}
