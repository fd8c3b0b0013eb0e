/**
 * Binds and executes the statements that define objects: temp views, DDL for the sites, procedure
 * calls and native SQL.
 */
@NullMarked
package dev.setwise.planner.ddl;

import org.jspecify.annotations.NullMarked;
