/*
 * Compact JSON written straight into a buf.  The writer keeps no state: the
 * last byte tells whether a comma is due, so buf_truncate() takes back any
 * part. Each call takes a key, which is NULL inside an array or after jw_key().
 * Output is valid UTF-8, since a stray byte becomes U+FFFD.
 */
#ifndef LIB_JSONW_H
#define LIB_JSONW_H

#include "lib/buf.h"

void jw_object(struct buf *, const char *key);
void jw_object_end(struct buf *);
void jw_array(struct buf *, const char *key);
void jw_array_end(struct buf *);

void jw_key(struct buf *, struct span);

void jw_null(struct buf *, const char *key);
void jw_bool(struct buf *, const char *key, bool);
void jw_int(struct buf *, const char *key, int64_t);
void jw_uint(struct buf *, const char *key, uint64_t);
void jw_string(struct buf *, const char *key, const char *); /* NULL is null */
void jw_span(struct buf *, const char *key, struct span);
void jw_printf(struct buf *, const char *key, const char *, ...) PRINTF(3, 4);
void jw_vprintf(struct buf *, const char *key, const char *, va_list)
    PRINTF(3, 0);

/* Rounded to so many decimals, less trailing zeros; null unless finite. */
void jw_fixed(struct buf *, const char *key, double, int decimals);

/* A value that is JSON already. */
void jw_raw(struct buf *, const char *key, struct span);

/*
 * JSON lets DEL, C1 controls and direction marks stand bare, and a terminal
 * would obey them.  They occur only in strings, where \u means the same.
 */
void jw_escape_for_terminals(struct buf *);

#endif
