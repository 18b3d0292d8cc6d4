#include "discord/repair.h"
#include "lib/jsonr.h"
#include "lib/utf8.h"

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
	long unit = jr_escaped_unit(text);
	uint32_t code_point;
	size_t size;

	*good = true;
	if (span_starts(text, "\\\\"))
		return 2;
	if (is_high(unit) &&
	    is_low(jr_escaped_unit(span_skip(text, JR_ESCAPE_SIZE))))
		return 2 * JR_ESCAPE_SIZE;
	if (unit != -1) {
		*good = unit != 0 && !is_high(unit) && !is_low(unit);
		return JR_ESCAPE_SIZE;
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
