/* Running a statement from the config, with its placeholders filled in. */
#ifndef TOOLS_RUN_H
#define TOOLS_RUN_H

#include "tools/call.h"

/* SQL being put together, with a value for each "?" in it. */
struct bound_sql {
	struct buf sql;
	struct value *values;
	size_t count;
};

/* Adds a "?" and its value, whose text must outlive the statement's run. */
void bound_add(struct bound_sql *, struct value);

/* A value for :name besides the arguments.  A list ends with a NULL name. */
struct binding {
	const char *name;
	struct value value;
};

/*
 * Runs it on the call's connection to its database, which *conn is set to.
 * Gives rows for the caller to close, or NULL and the failure.
 */
struct rows *run_statement(struct call *, const struct statement *,
    const struct binding *, struct conn **conn);

/* Prepares it without running it; -1 leaves the reason in conn_error(). */
int run_trial(struct conn *, const struct statement *) MUST_CHECK;

#endif
