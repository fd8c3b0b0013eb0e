package dev.setwise.core.catalog;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The tables of {@code information_schema}, with PostgreSQL's columns in PostgreSQL's order. */
enum SystemTable {
  SCHEMATA(
      "schema_name",
      10,
      """
      catalog_name schema_name schema_owner default_character_set_catalog
      default_character_set_schema default_character_set_name sql_path
      """),
  TABLES(
      "table_schema",
      100,
      """
      table_catalog table_schema table_name table_type self_referencing_column_name
      reference_generation user_defined_type_catalog user_defined_type_schema
      user_defined_type_name is_insertable_into is_typed commit_action
      """),
  CHARACTER_SETS(
      "character_set_schema",
      1,
      """
      character_set_catalog character_set_schema character_set_name character_repertoire form_of_use
      default_collate_catalog default_collate_schema default_collate_name
      """),
  VIEWS(
      "table_schema",
      10,
      """
      table_catalog table_schema table_name view_definition check_option is_updatable
      is_insertable_into is_trigger_updatable is_trigger_deletable is_trigger_insertable_into
      """),
  COLUMNS(
      "table_schema",
      1000,
      """
      table_catalog table_schema table_name column_name ordinal_position:int column_default
      is_nullable data_type character_maximum_length:int character_octet_length:int
      numeric_precision:int numeric_precision_radix:int numeric_scale:int datetime_precision:int
      interval_type interval_precision:int character_set_catalog character_set_schema
      character_set_name collation_catalog collation_schema collation_name domain_catalog
      domain_schema domain_name udt_catalog udt_schema udt_name scope_catalog scope_schema
      scope_name maximum_cardinality:int dtd_identifier is_self_referencing is_identity
      identity_generation identity_start identity_increment identity_maximum identity_minimum
      identity_cycle is_generated generation_expression is_updatable
      """),
  TABLE_CONSTRAINTS(
      "table_schema",
      100,
      """
      constraint_catalog constraint_schema constraint_name table_catalog table_schema table_name
      constraint_type is_deferrable initially_deferred enforced nulls_distinct
      """),
  KEY_COLUMN_USAGE(
      "table_schema",
      200,
      """
      constraint_catalog constraint_schema constraint_name table_catalog table_schema table_name
      column_name ordinal_position:int position_in_unique_constraint:int
      """),
  REFERENTIAL_CONSTRAINTS(
      "constraint_schema",
      100,
      """
      constraint_catalog constraint_schema constraint_name unique_constraint_catalog
      unique_constraint_schema unique_constraint_name match_option update_rule delete_rule
      """);

  /** The column that holds the name of the schema from which a row is read. */
  final String schemaColumn;

  @SuppressWarnings("ImmutableEnumChecker") // The profile's lists are unmodifiable.
  final TableProfile profile;

  /** Creates a table. A name in {@code columnNames} is a text column unless it ends in ":int". */
  SystemTable(String schemaColumn, double estimatedRowCount, String columnNames) {
    this.schemaColumn = schemaColumn;
    String tableName = name().toLowerCase(Locale.ROOT);
    List<ColumnProfile> columns =
        Arrays.stream(columnNames.split("\\s+"))
            .map(column ->
                ColumnProfile.of(
                    column.replace(":int", ""),
                    column.endsWith(":int") ? DataType.INT : DataType.TEXT))
            .toList();
    this.profile =
        SystemSite.createProfile(SystemSite.SCHEMA, tableName, columns, estimatedRowCount);
  }

  static @Nullable SystemTable findTable(String exactName) {
    return Arrays.stream(values())
        .filter(table -> table.profile.name().equals(exactName))
        .findFirst()
        .orElse(null);
  }
}
