package dev.setwise.adapters.generic;

import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SqlExecutor;

/** The writes of an engine that has savepoints and the standard's TRIGGERS and VIEWS views. */
final class InformationSchemaWrites extends StandardWrites {
  InformationSchemaWrites(Dialect dialect) {
    super(dialect);
  }

  @Override
  public TriggerTiming readTriggerTiming(SqlExecutor session, TableProfile table) {
    return queryTriggerTiming(
        session,
        """
        SELECT 'OTHER' FROM information_schema.triggers
        WHERE event_object_schema = %1$s AND event_object_table = %2$s
        UNION ALL SELECT 'OTHER' FROM information_schema.views
        WHERE table_schema = %1$s AND table_name = %2$s\
        """
            .formatted(writeTextLiteral(table.schema()), writeTextLiteral(table.name())));
  }

  @Override
  public boolean supportsSavepoints() {
    return true;
  }
}
