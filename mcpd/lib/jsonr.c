#include <stdlib.h>
#include <string.h>

#include "lib/jsonr.h"

#define FLAGS (JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

struct extent {
	size_t len;
	size_t depth;
	size_t values;
};

/* From a string's opening quote to its closing one, or to the last byte. */
static size_t
skip_string(struct span s, size_t i)
{
	for (i++; i < s.len && s.p[i] != '"'; i++) {
		if (s.p[i] == '\\')
			i++;
	}
	return MINIMUM(i, s.len - 1);
}

/* Goes up to the first comma or colon that no brackets hold. */
static struct extent
measure(struct span s)
{
	struct extent e = { .values = 1 };
	size_t depth = 0;

	for (; e.len < s.len; e.len++) {
		switch (s.p[e.len]) {
		case '"':
			e.len = skip_string(s, e.len);
			break;
		case '[':
		case '{':
			depth++;
			e.depth = MAXIMUM(e.depth, depth);
			e.values++;
			break;
		case ']':
		case '}':
			depth -= depth > 0;
			break;
		case ',':
		case ':':
			if (depth == 0)
				return e;
			e.values += s.p[e.len] == ',';
			break;
		default:
			break;
		}
	}
	return e;
}

json_t *
jr_load(struct span s, struct buf *error)
{
	struct extent extent = measure(s);
	json_error_t why;
	json_t *json;

	if (extent.depth > JR_DEPTH_MAX) {
		buf_printf(error, "it is nested over %d deep", JR_DEPTH_MAX);
		return NULL;
	}
	if (extent.values > JR_VALUES_MAX) {
		buf_printf(error, "it holds over %d values", JR_VALUES_MAX);
		return NULL;
	}
	/* jansson passes over one that follows a number or a word. */
	if (span_has(s, '\0')) {
		buf_adds(error, "it holds a NUL byte");
		return NULL;
	}
	json = json_loadb(s.len > 0 ? s.p : "", s.len,
	    FLAGS | JSON_REJECT_DUPLICATES, &why);
	if (json == NULL)
		buf_printf(error, "%s (at byte %d)", why.text, why.position);
	return json;
}

struct span
jr_span(const json_t *json)
{
	return (struct span){ json_string_value(json),
		json_string_length(json) };
}

struct span
jr_inside(struct span s)
{
	s = span_trim(s);
	return s.len < 2 ? SPAN("") : (struct span){ s.p + 1, s.len - 2 };
}

bool
jr_next_item(struct span *inside, struct span *item)
{
	size_t len = measure(*inside).len;

	*item = span_trim(span_head(*inside, len));
	*inside = span_skip(*inside, MINIMUM(len + 1, inside->len));
	return item->len > 0;
}

bool
jr_next_member(struct span *inside, struct span *key, struct span *value)
{
	return jr_next_item(inside, key) && jr_next_item(inside, value);
}

static bool
key_is(struct span key, const char *name)
{
	struct buf text = { 0 };
	bool same;

	if (!span_has(key, '\\'))
		return span_is(jr_inside(key), name);
	same = jr_string(&text, key) && span_is(buf_span(&text), name);
	buf_free(&text);
	return same;
}

struct span
jr_member(struct span object, const char *name)
{
	struct span inside = jr_inside(object), key, value;

	if (!span_starts(span_trim(object), "{"))
		return span_of(NULL);
	while (jr_next_member(&inside, &key, &value)) {
		if (key_is(key, name))
			return value;
	}
	return span_of(NULL);
}

bool
jr_string(struct buf *out, struct span s)
{
	json_t *json;

	if (!span_starts(s, "\"") ||
	    (json = json_loadb(s.p, s.len, FLAGS, NULL)) == NULL)
		return false;
	buf_add_span(out, jr_span(json));
	json_decref(json);
	return true;
}

long
jr_escaped_unit(struct span text)
{
	char hex[5] = "";

	if (text.len < JR_ESCAPE_SIZE || !span_starts(text, "\\u"))
		return -1;
	memcpy(hex, text.p + 2, 4);
	if (strspn(hex, "0123456789abcdefABCDEF") != 4)
		return -1;
	return strtol(hex, NULL, 16);
}
