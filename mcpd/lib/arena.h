/*
 * Memory that is all freed at once: a config's, or one call's.  A zeroed arena
 * is ready.  Allocations are zeroed, and none fails.
 */
#ifndef LIB_ARENA_H
#define LIB_ARENA_H

#include "lib/buf.h"

struct arena {
	struct arena_chunk *chunks;
};

void *arena_alloc(struct arena *, size_t count, size_t size)
    __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))

char *arena_string(struct arena *, struct span);     /* adds a NUL */
struct span arena_span(struct arena *, struct span); /* keeps a NULL p */
char *arena_printf(struct arena *, const char *, ...) PRINTF(2, 3);
void arena_free(struct arena *);

#endif
