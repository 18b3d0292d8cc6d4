/*
 * The tables that a statement reads, each time that it names one, and the
 * :name(column) predicates that every row taken from it is sure to pass.  It
 * follows the SQL that it is sure of and gives up on the rest.  Results live in
 * the caller's arena and borrow from the text.
 */
#ifndef SQL_READS_H
#define SQL_READS_H

#include "lib/arena.h"

struct filter {
	struct filter *next;
	const char *at; /* its colon, within the text */
	const char *name;
	const char *column; /* the last name, unquoted */
	bool in_where;	    /* or else in a join's ON */
};

enum table_use {
	TABLE_READ,	  /* also by UPDATE and DELETE */
	TABLE_ADDED_TO,	  /* by a plain INSERT */
	TABLE_OVERWRITTEN /* by REPLACE or ON DUPLICATE KEY UPDATE */
};

/* The name of a common table expression is listed as if it were a table. */
struct table_read {
	struct table_read *next;
	const char *schema; /* or NULL */
	const char *table;
	const char *alias; /* or else the same as table */
	enum table_use use;
	bool hinted;   /* with the indexes to use */
	bool shadowed; /* a WITH somewhere gives this name */

	/* One with a bare column is on every table that it may mean. */
	struct filter *filters;
};

struct reads {
	struct table_read *tables;
	const char *function; /* one that it calls by a quoted name, or NULL */
	const char *lost;     /* what it could not follow, or NULL */
};

struct reads sql_reads(struct arena *, struct span sql);

#endif
