/* How far a caller reaches: scopes, narrowed accounts and search predicates. */
#ifndef TOOLS_VISIBILITY_H
#define TOOLS_VISIBILITY_H

#include "tools/run.h"

/*
 * Adds the SQL for a PART_PREDICATE, of a scope or a search parameter.  It may
 * run SQL of its own, so no result may be open.
 */
int predicate_expand(struct call *, const struct statement *,
    const struct part *, struct bound_sql *) MUST_CHECK;

/*
 * Makes a narrowed account's new connection ready for this call's free SQL:
 * holds the live grants and views to the config, and signs the caller's scopes.
 */
int narrow_prepare(
    struct call *, struct conn *, const struct account *) MUST_CHECK;

#endif
