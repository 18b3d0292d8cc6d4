#include <stdio.h>
#include <string.h>

#include "lib/utf8.h"

static bool
is_continuation(char c)
{
	return ((unsigned char)c & 0xc0) == 0x80;
}

size_t
utf8_decode(struct span s, uint32_t *code_point)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t c;
	size_t size;

	if (s.len == 0)
		return 0;
	*code_point = c = (unsigned char)s.p[0];
	if (c < 0x80)
		return 1;
	size = c >= 0xf0 ? 4 : c >= 0xe0 ? 3 : 2;
	if (c < 0xc0 || c > 0xf4 || s.len < size)
		return 0;
	c &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if (!is_continuation(s.p[i]))
			return 0;
		c = c << 6 | ((unsigned char)s.p[i] & 0x3fU);
	}
	if (c < least[size] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
		return 0;
	*code_point = c;
	return size;
}

bool
utf8_valid(struct span s)
{
	uint32_t c;
	size_t size;

	while ((size = utf8_decode(s, &c)) > 0)
		s = span_skip(s, size);
	return s.len == 0;
}

static struct span
skip_character(struct span s)
{
	uint32_t c;
	size_t size = utf8_decode(s, &c);

	return span_skip(s, MAXIMUM(size, 1));
}

size_t
utf8_length(struct span s)
{
	size_t count = 0;

	for (; s.len > 0; s = skip_character(s))
		count++;
	return count;
}

struct span
utf8_head(struct span s, size_t characters)
{
	struct span rest = s;

	for (; rest.len > 0 && characters > 0; characters--)
		rest = skip_character(rest);
	return span_head(s, s.len - rest.len);
}

struct span
utf8_cut(struct span s, size_t bytes)
{
	size_t len = bytes;

	if (s.len <= bytes)
		return s;
	while (len > 0 && bytes - len < 3 && is_continuation(s.p[len]))
		len--;
	return span_head(s, len);
}

/* Controls, line separators, and what makes a terminal reorder its text. */
static bool
is_hidden(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c ||
	    c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
	    (c >= 0x2066 && c <= 0x2069);
}

size_t
utf8_visible(struct span *rest, char out[static UTF8_VISIBLE_SIZE])
{
	uint32_t c = 0;
	size_t size = utf8_decode(*rest, &c), len = size;

	if (size > 0 && !is_hidden(c))
		memcpy(out, rest->p, size);
	else if (size > 1)
		len = (size_t)snprintf(out, UTF8_VISIBLE_SIZE, "\\u%04x",
		    c & 0xffff);
	else
		len = (size_t)snprintf(out, UTF8_VISIBLE_SIZE, "\\x%02x",
		    c & 0xff);
	*rest = span_skip(*rest, MAXIMUM(size, 1));
	return len;
}

void
utf8_add_visible(struct buf *b, struct span s)
{
	while (s.len > 0)
		buf_commit(b,
		    utf8_visible(&s, buf_reserve(b, UTF8_VISIBLE_SIZE)));
}

struct span
utf8_skip_bom(struct span s)
{
	return span_starts(s, UTF8_BOM) ? span_skip(s, strlen(UTF8_BOM)) : s;
}
