/** Tests of the PostgreSQL wire protocol, with real clients. */
package dev.setwise.pgwire;
