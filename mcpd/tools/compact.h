/* JSON from a cell, checked and copied, its strings and digits untouched. */
#ifndef TOOLS_COMPACT_H
#define TOOLS_COMPACT_H

#include "lib/buf.h"

/*
 * Adds one JSON value less its white space.  False, with some of it added, if
 * it is not valid or would make the buf longer than max_len.
 */
bool compact_json(struct buf *, struct span json, size_t max_len) MUST_CHECK;

/* The size of the JSON number that the text starts with, or 0. */
size_t compact_number_size(struct span);

#endif
