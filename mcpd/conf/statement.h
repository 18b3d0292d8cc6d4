/*
 * SQL from the config, cut at its placeholders.  Every statement is on the
 * config's list, so that each is checked against the scopes and tried at start.
 */
#ifndef CONF_STATEMENT_H
#define CONF_STATEMENT_H

#include "conf/line.h"

enum part_kind {
	PART_SQL,
	PART_VALUE,    /* :name, :caller, :client or :section.column */
	PART_PREDICATE /* :scope(column) or :search_parameter(column) */
};

struct part {
	enum part_kind kind;
	struct span text;   /* as written, within the statement's */
	const char *name;   /* what follows the colon, with any ".column" */
	const char *column; /* a predicate's, as written */
};

struct statement {
	TAILQ_ENTRY(statement) entry;
	struct where where;
	const char *sql;
	struct part *parts;
	size_t count;

	/* For its maker to set before its module's check returns. */
	const char *owner; /* "tool NAME", for logs and the SQL's comment */
	struct database *database;
	roleset roles; /* who sees its rows; none when only mcpd does */
	const struct tool *tool; /* whose parameters it may name, or NULL */
	bool write;
};

/* Reads a text as a statement, and adds it to the list.  Never NULL. */
struct statement *line_statement(struct line *);

/*
 * For a statement outside a tool: it must only read, and may name only :caller,
 * :client, scopes and the given values, a list that ends with NULL.
 */
void statement_check(
    struct conf *, const struct statement *, const char *const *values);

#endif
