#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "lib/log.h"

/* One allocation a chunk, so that malloc's and ASan's checks cover each. */
struct arena_chunk {
	struct arena_chunk *next;
	max_align_t data[];
};

void *
arena_alloc(struct arena *arena, size_t count, size_t size)
{
	struct arena_chunk *chunk;

	if (size != 0 && count > (SIZE_MAX - sizeof(*chunk)) / size)
		fatalx("an allocation's size overflows");
	/* glibc's calloc(3) passes by the thread's cache, and takes a lock. */
	chunk = xreallocarray(NULL, 1, sizeof(*chunk) + count * size);
	memset(chunk->data, 0, count * size);
	chunk->next = arena->chunks;
	arena->chunks = chunk;
	return chunk->data;
}

char *
arena_string(struct arena *arena, struct span s)
{
	char *copy = arena_alloc(arena, s.len + 1, 1);

	if (s.len > 0)
		memcpy(copy, s.p, s.len);
	return copy;
}

struct span
arena_span(struct arena *arena, struct span s)
{
	if (s.p != NULL)
		s.p = arena_string(arena, s);
	return s;
}

char *
arena_printf(struct arena *arena, const char *fmt, ...)
{
	struct buf text = { 0 };
	va_list ap;
	char *copy;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	copy = arena_string(arena, buf_span(&text));
	buf_free(&text);
	return copy;
}

void
arena_free(struct arena *arena)
{
	struct arena_chunk *chunk;

	while ((chunk = arena->chunks) != NULL) {
		arena->chunks = chunk->next;
		free(chunk);
	}
}
