/*
 * The fields of a message body.  Unpacking borrows from the body.  A short or
 * bad field gives zero and marks the reader, so only unpack_done() is checked.
 */
#ifndef LIB_PACK_H
#define LIB_PACK_H

#include "lib/buf.h"

struct unpack {
	struct span rest;
	bool bad;
};

void pack_u32(struct buf *, uint32_t);
void pack_u64(struct buf *, uint64_t);
void pack_span(struct buf *, struct span);
void pack_string(struct buf *, const char *); /* which may be NULL */

uint32_t unpack_u32(struct unpack *);
uint64_t unpack_u64(struct unpack *);
uint32_t unpack_below(struct unpack *, uint32_t limit); /* an enum or index */
struct span unpack_span(struct unpack *, size_t max);
const char *unpack_string(struct unpack *, size_t max); /* NULL if sent so */

/* Whether every field was good and nothing is left over. */
bool unpack_done(const struct unpack *) MUST_CHECK;

#endif
