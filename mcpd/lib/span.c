#include <string.h>
#include <strings.h>

#include "lib/span.h"

const char *
span_end(struct span s)
{
	return span_skip(s, s.len).p;
}

static bool
is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

struct span
span_trim(struct span s)
{
	while (s.len > 0 && is_space(s.p[0]))
		s = span_skip(s, 1);
	while (s.len > 0 && is_space(s.p[s.len - 1]))
		s.len--;
	return s;
}

bool
span_equal_nocase(struct span a, struct span b)
{
	return a.len == b.len &&
	    (a.len == 0 || strncasecmp(a.p, b.p, a.len) == 0);
}

bool
span_is_nocase(struct span s, const char *text)
{
	return span_equal_nocase(s, (struct span){ text, strlen(text) });
}

bool
span_ends(struct span s, const char *suffix)
{
	size_t len = strlen(suffix);

	return s.len >= len && span_is(span_skip(s, s.len - len), suffix);
}

bool
span_has(struct span s, char c)
{
	return s.len > 0 && memchr(s.p, c, s.len) != NULL;
}

size_t
span_index(struct span s, const char *const *names, size_t count)
{
	size_t i = 0;

	while (i < count && !span_is(s, names[i]))
		i++;
	return i;
}

struct span
span_field(struct span *rest, char separator)
{
	struct span field = *rest;
	const char *end;

	if (field.len > 0 &&
	    (end = memchr(field.p, separator, field.len)) != NULL)
		field.len = (size_t)(end - field.p);
	*rest = span_skip(*rest, field.len + 1);
	return field;
}

bool
span_to_u64(struct span s, uint64_t *result)
{
	uint64_t n = 0;
	unsigned digit;

	for (size_t i = 0; i < s.len; i++) {
		digit = (unsigned)(s.p[i] - '0');
		if (digit > 9 || n > (UINT64_MAX - digit) / 10)
			return false;
		n = n * 10 + digit;
	}
	*result = n;
	return s.len > 0;
}

bool
span_to_i64(struct span s, int64_t *result)
{
	bool negative = span_starts(s, "-");
	uint64_t n;

	if (!span_to_u64(span_skip(s, negative), &n) ||
	    n > (uint64_t)INT64_MAX + negative)
		return false;
	*result = negative && n > 0 ? -(int64_t)(n - 1) - 1 : (int64_t)n;
	return true;
}
