/*
 * Reading JSON from outside.  jansson checks it, within bounds.  Since jansson
 * rounds numbers, the rest finds a value's own text, as a span of the whole.
 * Those are safe on any bytes, but mean something only for JSON that is valid.
 */
#ifndef LIB_JSONR_H
#define LIB_JSONR_H

#include <jansson.h>

#include "lib/buf.h"

#define JR_DEPTH_MAX 32
#define JR_VALUES_MAX 20000

/*
 * Gives NULL and adds the cause to error for bad syntax or UTF-8, a repeated
 * key, or a bound passed.  Every number is a real, and strings may hold NUL.
 */
json_t *jr_load(struct span, struct buf *error);

/* A string's bytes; p is NULL for anything else, and for NULL. */
struct span jr_span(const json_t *);

/* What stands between the brackets of an object or array, to walk through. */
struct span jr_inside(struct span);

/* These take the next from *inside.  A key keeps its quotes. */
bool jr_next_item(struct span *inside, struct span *item);
bool jr_next_member(struct span *inside, struct span *key, struct span *value);

/* p is NULL if that is no object, or has no such member. */
struct span jr_member(struct span object, const char *key);

/* Adds the bytes that a quoted string stands for; false for anything else. */
bool jr_string(struct buf *, struct span) MUST_CHECK;

/* The UTF-16 unit of the \uXXXX that the text starts with, or -1. */
#define JR_ESCAPE_SIZE ((size_t)6)
long jr_escaped_unit(struct span);

#endif
