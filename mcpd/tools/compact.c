#include <string.h>

#include "lib/jsonr.h"
#include "lib/utf8.h"
#include "tools/compact.h"

/* MySQL's own limit is 100. */
#define DEPTH_MAX 128

struct copy {
	struct buf *out;
	size_t max_len;
	struct span rest;
};

static bool
is_one_of(struct span text, size_t at, const char *set)
{
	while (at < text.len && *set != '\0')
		if (*set++ == text.p[at])
			return true;
	return false;
}

static size_t
count_digits(struct span text, size_t at)
{
	size_t end = at;

	while (end < text.len && text.p[end] >= '0' && text.p[end] <= '9')
		end++;
	return end - at;
}

size_t
compact_number_size(struct span text)
{
	size_t at = is_one_of(text, 0, "-") ? 1 : 0;
	size_t digits = count_digits(text, at);

	if (digits == 0 || (digits > 1 && text.p[at] == '0'))
		return 0;
	at += digits;
	if (is_one_of(text, at, ".")) {
		if ((digits = count_digits(text, ++at)) == 0)
			return 0;
		at += digits;
	}
	if (is_one_of(text, at, "eE")) {
		at += is_one_of(text, at + 1, "+-") ? 2 : 1;
		if ((digits = count_digits(text, at)) == 0)
			return 0;
		at += digits;
	}
	return at;
}

/* Half of a surrogate pair is refused, as many a client's parser would. */
static size_t
escape_size(struct span text)
{
	long unit;

	if (is_one_of(text, 1, "\"\\/bfnrt"))
		return 2;
	if ((unit = jr_escaped_unit(text)) == -1)
		return 0;
	if (unit < 0xd800 || unit > 0xdfff)
		return JR_ESCAPE_SIZE;
	if (unit > 0xdbff)
		return 0;
	unit = jr_escaped_unit(span_skip(text, JR_ESCAPE_SIZE));
	return unit >= 0xdc00 && unit <= 0xdfff ? 2 * JR_ESCAPE_SIZE : 0;
}

static size_t
string_size(struct span text)
{
	uint32_t code_point;
	size_t step;

	if (!is_one_of(text, 0, "\""))
		return 0;
	for (size_t at = 1; at < text.len; at += step) {
		const unsigned char c = (unsigned char)text.p[at];

		if (c == '"')
			return at + 1;
		if (c == '\\')
			step = escape_size(span_skip(text, at));
		else if (c >= 0x80)
			step = utf8_decode(span_skip(text, at), &code_point);
		else
			step = c >= ' ' ? 1 : 0;
		if (step == 0)
			return 0;
	}
	return 0;
}

static size_t
scalar_size(struct span text)
{
	static const char *const words[] = { "true", "false", "null" };

	if (is_one_of(text, 0, "\""))
		return string_size(text);
	for (size_t i = 0; i < NITEMS(words); i++)
		if (span_starts(text, words[i]))
			return strlen(words[i]);
	return compact_number_size(text);
}

static void
skip_space(struct copy *copy)
{
	while (is_one_of(copy->rest, 0, " \t\r\n"))
		copy->rest = span_skip(copy->rest, 1);
}

static bool
copy_token(struct copy *copy, size_t size)
{
	if (size == 0 || copy->out->len + size > copy->max_len)
		return false;
	buf_add(copy->out, copy->rest.p, size);
	copy->rest = span_skip(copy->rest, size);
	skip_space(copy);
	return true;
}

static bool
copy_mark(struct copy *copy, const char *mark)
{
	return is_one_of(copy->rest, 0, mark) && copy_token(copy, 1);
}

static bool
copy_value(struct copy *copy, unsigned depth) /* NOLINT(misc-no-recursion) */
{
	const bool object = is_one_of(copy->rest, 0, "{");
	const char *closer = object ? "}" : "]";

	if (!copy_mark(copy, "{["))
		return copy_token(copy, scalar_size(copy->rest));
	if (depth == DEPTH_MAX)
		return false;
	if (copy_mark(copy, closer))
		return true;
	do {
		if (object &&
		    !(copy_token(copy, string_size(copy->rest)) &&
			copy_mark(copy, ":")))
			return false;
		if (!copy_value(copy, depth + 1))
			return false;
	} while (copy_mark(copy, ","));
	return copy_mark(copy, closer);
}

bool
compact_json(struct buf *out, struct span json, size_t max_len)
{
	struct copy copy = { out, max_len, json };

	skip_space(&copy);
	return copy_value(&copy, 0) && copy.rest.len == 0;
}
