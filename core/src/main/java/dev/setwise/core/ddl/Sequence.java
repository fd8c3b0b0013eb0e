package dev.setwise.core.ddl;

/** A sequence, by its site, physical schema and exact name. */
public record Sequence(String site, String schema, String name) {}
