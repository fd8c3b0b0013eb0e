package dev.setwise.planner.project;

import dev.setwise.planner.project.TableName.Location;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What one mapping reads and writes.
 *
 * @param createdSchemas the schemas of its CREATE SCHEMA statements
 * @param nativeSqlSchemas the schemas in which CALL or EXECUTE AT reads and writes unknown tables
 */
record TableUsage(
    Set<Read> reads,
    Set<Write> writes,
    Set<Location> createdSchemas,
    Set<Location> nativeSqlSchemas) {
  /**
   * One table that the mapping reads.
   *
   * @param isCertain false if the mapping only may read it, through IDENTIFIER or a site's view
   * @param feedsOtherTable whether the statement writes a different table, or a temp table
   */
  record Read(TableName table, boolean isCertain, boolean feedsOtherTable) {}

  /** What a statement does to its target. */
  enum Effect {
    /** Creates, alters or drops it. */
    DEFINITION,
    /** May remove rows that another mapping has written. */
    REMOVAL,
    OTHER
  }

  record Write(TableName table, Effect effect) {}

  boolean writesTable(TableName table) {
    return writes.stream().anyMatch(write -> table.matchesTarget(write.table()));
  }

  boolean readsTable(TableName table) {
    return reads.stream().anyMatch(read -> read.table().matchesTarget(table));
  }

  boolean feedsOtherTableFrom(TableName table) {
    return reads.stream()
        .anyMatch(read -> read.feedsOtherTable() && read.table().matchesTarget(table));
  }

  boolean usesSchema(Location schema) {
    return createdSchemas.contains(schema)
        || nativeSqlSchemas.contains(schema)
        || reads.stream().anyMatch(read -> read.table().mayBeAt(schema))
        || writes.stream().anyMatch(write -> write.table().mayBeAt(schema));
  }

  /**
   * Returns whether the mapping writes to {@code server} or, unless {@code writesOnly}, reads it.
   */
  boolean usesServer(String server, boolean writesOnly) {
    Stream<TableName> tables =
        Stream.concat(
            writes.stream().map(Write::table),
            writesOnly ? Stream.empty() : reads.stream().map(Read::table));
    return nativeSqlSchemas.stream().anyMatch(schema -> schema.server().equals(server))
        || tables
            .map(TableName::location)
            .anyMatch(schema -> schema == null || schema.server().equals(server));
  }
}
