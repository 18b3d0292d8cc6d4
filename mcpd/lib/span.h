/*
 * Borrowed bytes.  The smallest functions are here in full, as each cell of a
 * result goes through them.
 */
#ifndef LIB_SPAN_H
#define LIB_SPAN_H

#include <string.h>

#include "lib/util.h"

struct span {
	const char *p;
	size_t len;
};

#define SPAN(literal) ((struct span){ "" literal, sizeof(literal) - 1 })

/* For printf's "%.*s". */
#define SPAN_ARG(s) (int)(s).len, (s).p

/* NULL gives { NULL, 0 }. */
static inline struct span
span_of(const char *s)
{
	return (struct span){ s, s != NULL ? strlen(s) : 0 };
}

static inline struct span
span_between(const char *start, const char *end)
{
	return (struct span){ start, (size_t)(end - start) };
}

/* At most so many bytes. */
static inline struct span
span_head(struct span s, size_t len)
{
	return (struct span){ s.p, MINIMUM(s.len, len) };
}

static inline struct span
span_skip(struct span s, size_t len)
{
	len = MINIMUM(s.len, len);
	return len == 0 ? s : (struct span){ s.p + len, s.len - len };
}

static inline bool
span_equal(struct span a, struct span b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.p, b.p, a.len) == 0);
}

static inline bool
span_is(struct span s, const char *text)
{
	return span_equal(s, span_of(text));
}

static inline bool
span_starts(struct span s, const char *prefix)
{
	return span_is(span_head(s, strlen(prefix)), prefix);
}

const char *span_end(struct span);
struct span span_trim(struct span); /* less ASCII white space */
bool span_equal_nocase(struct span, struct span);
bool span_is_nocase(struct span, const char *);
bool span_ends(struct span, const char *);
bool span_has(struct span, char);

/* Which of the names it is, or else the count. */
size_t span_index(struct span, const char *const *names, size_t count);

/* Takes from *rest up to the next separator, and drops the separator. */
struct span span_field(struct span *rest, char separator);

/* Plain decimal digits and nothing else; false on overflow. */
bool span_to_u64(struct span, uint64_t *) MUST_CHECK;
bool span_to_i64(struct span, int64_t *) MUST_CHECK; /* may start with '-' */

#endif
