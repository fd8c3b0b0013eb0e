/** Sends OpenLineage events for mapping runs. No class of it is loaded without OPENLINEAGE_URL. */
@NullMarked
package dev.setwise.server.lineage;

import org.jspecify.annotations.NullMarked;
