/*
 * Reading JSON from outside.  jr_load() gives jansson's tree.  Since that
 * rounds numbers and takes time, the rest finds a value's own text, as a span
 * of the whole.  Those are safe on any bytes, but mean something only for valid
 * JSON.
 */
#ifndef LIB_JSONR_H
#define LIB_JSONR_H

#include <jansson.h>

#include "lib/arena.h"
#include "lib/buf.h"

#define JR_DEPTH_MAX 32
#define JR_VALUES_MAX 20000

/* One valid value within those bounds, or else false and the cause in error. */
bool jr_check(struct span, struct buf *error) MUST_CHECK;

/*
 * Adds a cell's value less its white space, with strings and digits untouched.
 * False, with some of it added, if it is not valid or would make the buf longer
 * than max_len.
 */
bool jr_compact(struct buf *, struct span, size_t max_len) MUST_CHECK;

/*
 * Gives NULL and adds the cause to error for what jr_check() refuses, and for a
 * repeated key.  Every number is a real, and strings may hold NUL.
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

/* The same for several.  Gives the index of a key that is repeated, or count.
 */
size_t jr_pick(struct span object, const char *const *keys, size_t count,
    struct span *values);

/* Adds the bytes that a quoted string stands for; false for anything else. */
bool jr_string(struct buf *, struct span) MUST_CHECK;

/* Those bytes, borrowed unless it has escapes; p is NULL for anything else. */
struct span jr_text(struct arena *, struct span);

/* The size of the number that the text starts with, or 0. */
size_t jr_number_size(struct span);

/* The UTF-16 unit of the \uXXXX that the text starts with, or -1. */
#define JR_ESCAPE_SIZE ((size_t)6)
long jr_escaped_unit(struct span);

#endif
