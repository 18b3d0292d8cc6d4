#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "discord/repair.h"
#include "lib/utf8.h"

#define ESCAPE_LEN ((size_t)6) /* \uXXXX */

/* The value of the \uXXXX that text starts with, or -1. */
static long
escaped_unit(struct span text)
{
	char digits[5] = "";

	if (text.len < ESCAPE_LEN || !span_starts(text, "\\u"))
		return -1;
	memcpy(digits, text.p + 2, 4);
	for (size_t i = 0; i < 4; i++) {
		if (!isxdigit((unsigned char)digits[i]))
			return -1;
	}
	return strtol(digits, NULL, 16);
}

static bool
is_high(long unit)
{
	return unit >= 0xd800 && unit <= 0xdbff;
}

static bool
is_low(long unit)
{
	return unit >= 0xdc00 && unit <= 0xdfff;
}

/* The size of the first character or escape, and whether it may stay. */
static size_t
measure(struct span text, bool *good)
{
	long unit = escaped_unit(text);
	uint32_t code_point;
	size_t size;

	*good = true;
	if (span_starts(text, "\\\\"))
		return 2;
	if (is_high(unit) && is_low(escaped_unit(span_skip(text, ESCAPE_LEN))))
		return 2 * ESCAPE_LEN;
	if (unit != -1) {
		*good = unit != 0 && !is_high(unit) && !is_low(unit);
		return ESCAPE_LEN;
	}
	size = utf8_decode(text, &code_point);
	*good = size > 0;
	return *good ? size : 1;
}

void
repair_json(struct buf *out, struct span text)
{
	size_t size;
	bool good;

	for (; text.len > 0; text = span_skip(text, size)) {
		size = measure(text, &good);
		buf_add_span(out,
		    good ? span_head(text, size) : SPAN(UTF8_REPLACEMENT));
	}
}
