/*
 * Bytes.  A span borrows them.  A buf owns them, grows as needed and keeps a
 * NUL after them; a zeroed buf is empty and ready.  Callers bound what they
 * add.
 */
#ifndef LIB_BUF_H
#define LIB_BUF_H

#include <stdarg.h>

#include "lib/util.h"

struct span {
	const char *p;
	size_t len;
};

struct buf {
	char *data; /* NULL until something is added */
	size_t len;
	size_t cap;
};

#define SPAN(literal) ((struct span){ "" literal, sizeof(literal) - 1 })

/* For printf's "%.*s". */
#define SPAN_ARG(s) (int)(s).len, (s).p

struct span span_of(const char *);	    /* NULL gives { NULL, 0 } */
struct span span_head(struct span, size_t); /* at most so many bytes */
struct span span_skip(struct span, size_t);
struct span span_between(const char *start, const char *end);
const char *span_end(struct span);
struct span span_trim(struct span); /* less ASCII white space */
bool span_equal(struct span, struct span);
bool span_is(struct span, const char *);
bool span_is_nocase(struct span, const char *);
bool span_starts(struct span, const char *);
bool span_ends(struct span, const char *);
bool span_has(struct span, char);

/* Takes from *rest up to the next separator, and drops the separator. */
struct span span_field(struct span *rest, char separator);

/* Plain decimal digits and nothing else; false on overflow. */
bool span_to_u64(struct span, uint64_t *) MUST_CHECK;
bool span_to_i64(struct span, int64_t *) MUST_CHECK; /* may start with '-' */

/* Room for so many more bytes, to fill and then count with buf_commit(). */
char *buf_reserve(struct buf *, size_t);
void buf_commit(struct buf *, size_t);

void buf_add(struct buf *, const void *, size_t);
void buf_addc(struct buf *, char);
void buf_adds(struct buf *, const char *);
void buf_add_span(struct buf *, struct span);
void buf_add_u64(struct buf *, uint64_t);
void buf_add_hex(struct buf *, struct span); /* lower case */
void buf_printf(struct buf *, const char *, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *, const char *, va_list) PRINTF(2, 0);

/* Adds what is left of a file; -1 and EFBIG past max bytes. */
int buf_read_all(struct buf *, int fd, size_t max) MUST_CHECK;

/* Both are good until the buf next changes, and never NULL. */
struct span buf_span(const struct buf *);
const char *buf_str(const struct buf *);

void buf_truncate(struct buf *, size_t len); /* keeps the first len bytes */
void buf_consume(struct buf *, size_t len);  /* drops the first len bytes */
void buf_free(struct buf *);		     /* leaves it empty and ready */
void buf_wipe(struct buf *);		     /* zeroes, then frees */

#endif
