#include <string.h>

#include "lib/log.h"
#include "lib/pack.h"

/* Both ends are the same program on one machine, so byte order is its own. */

void
pack_u32(struct buf *b, uint32_t n)
{
	buf_add(b, &n, sizeof(n));
}

void
pack_u64(struct buf *b, uint64_t n)
{
	buf_add(b, &n, sizeof(n));
}

void
pack_span(struct buf *b, struct span s)
{
	if (s.len > UINT32_MAX)
		fatalx("a field is too long to pack");
	pack_u32(b, (uint32_t)s.len);
	buf_add_span(b, s);
}

/* The NUL travels too, so that the reader can borrow the string. */
void
pack_string(struct buf *b, const char *s)
{
	pack_span(b, (struct span){ s, s != NULL ? strlen(s) + 1 : 0 });
}

static struct span
take(struct unpack *u, size_t len)
{
	struct span field = span_head(u->rest, len);

	if (field.len < len)
		u->bad = true;
	if (u->bad || len == 0)
		return SPAN("");
	u->rest = span_skip(u->rest, len);
	return field;
}

uint32_t
unpack_u32(struct unpack *u)
{
	uint32_t n = 0;
	struct span field = take(u, sizeof(n));

	memcpy(&n, field.p, field.len);
	return n;
}

uint64_t
unpack_u64(struct unpack *u)
{
	uint64_t n = 0;
	struct span field = take(u, sizeof(n));

	memcpy(&n, field.p, field.len);
	return n;
}

uint32_t
unpack_below(struct unpack *u, uint32_t limit)
{
	uint32_t n = unpack_u32(u);

	if (n < limit)
		return n;
	u->bad = true;
	return 0;
}

struct span
unpack_span(struct unpack *u, size_t max)
{
	uint32_t len = unpack_u32(u);

	if (len > max)
		u->bad = true;
	return take(u, len);
}

const char *
unpack_string(struct unpack *u, size_t max)
{
	struct span s = unpack_span(u, max + 1);

	if (s.len == 0)
		return NULL;
	if (memchr(s.p, '\0', s.len) == s.p + s.len - 1)
		return s.p;
	u->bad = true;
	return NULL;
}

bool
unpack_done(const struct unpack *u)
{
	return !u->bad && u->rest.len == 0;
}
