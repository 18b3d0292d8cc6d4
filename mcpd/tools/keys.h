/*
 * A caller's keys in a scope: read once for a call, and in its arena.  A key is
 * the bytes that the server prints, and matches only those same bytes.
 */
#ifndef TOOLS_KEYS_H
#define TOOLS_KEYS_H

#include "conf/scope.h"
#include "tools/run.h"

/* What all of a scope's covered columns are. */
enum keys_kind {
	KEYS_INTEGER,
	KEYS_BINARY,
	KEYS_TEXT,
	KEYS_KINDS
};

struct keys {
	struct keys *next;
	const struct scope *scope;
	enum keys_kind kind;
	struct span *list; /* each once, in order */
	size_t count;
};

/* NULL and the failure if they cannot be read.  No result may be open. */
const struct keys *keys_of(struct call *, const struct scope *);

/* Adds the condition that a column holds one of them. */
void keys_add_predicate(struct bound_sql *, const struct keys *,
    const char *column);

/* -1, with the reason in conn_error(), if the column cannot be read. */
int cover_kind(struct conn *, const struct cover *,
    enum keys_kind *) MUST_CHECK;

#endif
