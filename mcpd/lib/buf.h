/*
 * Owned bytes.  A buf grows as needed and keeps a NUL after its bytes; a zeroed
 * one is empty and ready.  Callers bound what they add.  The smallest functions
 * are here in full, as each cell of a result goes through them.
 */
#ifndef LIB_BUF_H
#define LIB_BUF_H

#include <stdarg.h>

#include "lib/log.h"
#include "lib/span.h"

struct buf {
	char *data; /* NULL until something is added */
	size_t len;
	size_t cap;
};

void buf_grow(struct buf *, size_t more);

/* Room for so many more bytes, to fill and then count with buf_commit(). */
static inline char *
buf_reserve(struct buf *b, size_t more)
{
	if (b->data == NULL || more >= b->cap - b->len)
		buf_grow(b, more);
	return b->data + b->len;
}

static inline void
buf_commit(struct buf *b, size_t len)
{
	if (b->data == NULL || len >= b->cap - b->len)
		fatalx("more was put in a buffer than was reserved");
	b->len += len;
	b->data[b->len] = '\0';
}

static inline void
buf_add(struct buf *b, const void *p, size_t len)
{
	if (len > 0) {
		memcpy(buf_reserve(b, len), p, len);
		buf_commit(b, len);
	}
}

static inline void
buf_addc(struct buf *b, char c)
{
	buf_add(b, &c, 1);
}

static inline void
buf_add_span(struct buf *b, struct span s)
{
	buf_add(b, s.p, s.len);
}

static inline void
buf_adds(struct buf *b, const char *s)
{
	buf_add(b, s, strlen(s));
}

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
