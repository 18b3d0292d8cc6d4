/*
 * Where the clauses of the operator's SQL lie, found without parsing it.  An
 * outline borrows from the text, in which :name may stand for a value.
 */
#ifndef SQL_OUTLINE_H
#define SQL_OUTLINE_H

#include "sql/lex.h"

/* Clauses are those outside all parentheses, and NULL when absent. */
struct outline {
	struct sql_token verb; /* SELECT, INSERT and so on, past any WITH */
	const char *list;      /* just after the first SELECT */
	const char *list_end;
	const char *where; /* just after WHERE */
	const char *order; /* at ORDER BY */
	bool limited;
	bool compound; /* a UNION or the like */
	bool layered;  /* groups, windows or a union come after the WHERE */

	/* These count at any depth. */
	bool into;
	bool locks;
	bool upsert;
};

struct outline sql_outline(struct span);

/* Takes from a list up to the next comma outside parentheses, and drops it. */
struct span sql_list_item(struct span *rest);

#endif
