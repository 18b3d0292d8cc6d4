#include <endian.h>
#include <math.h>
#include <string.h>

#include "lib/jsonw.h"
#include "lib/utf8.h"

/* The most bytes that one character of a string becomes. */
#define ESCAPE_MAX 6
#define STRING_STEP 4096

static char *
put_control(char *out, unsigned char c)
{
	static const char hex[] = "0123456789abcdef";

	*out++ = '\\';
	if (c == '\n' || c == '\r' || c == '\t') {
		*out++ = (char)(c == '\n' ? 'n' : c == '\r' ? 'r' : 't');
		return out;
	}
	*out++ = 'u';
	*out++ = '0';
	*out++ = '0';
	*out++ = hex[c >> 4];
	*out++ = hex[c & 0xf];
	return out;
}

/* Adds the first character of s, and gives its size there. */
static size_t
put_character(char **out, struct span s)
{
	const unsigned char c = (unsigned char)s.p[0];
	uint32_t code_point;
	size_t size;

	if (c < 0x20) {
		*out = put_control(*out, c);
	} else if (c < 0x80) {
		**out = '\\';
		*out += c == '"' || c == '\\';
		*(*out)++ = (char)c;
	} else if ((size = utf8_decode(s, &code_point)) > 0) {
		memcpy(*out, s.p, size);
		*out += size;
		return size;
	} else {
		memcpy(*out, UTF8_REPLACEMENT, sizeof(UTF8_REPLACEMENT));
		*out += sizeof(UTF8_REPLACEMENT) - 1;
	}
	return 1;
}

/*
 * How many of eight bytes stand for themselves before one may not.  Taking n
 * from each byte sets the top bit of the first that is below n.
 */
static size_t
count_plain(uint64_t word)
{
	const uint64_t ones = UINT64_C(0x0101010101010101), w = le64toh(word);
	const uint64_t special = ones * 0x80 &
	    (w | (w - ones * 0x20) | ((w ^ ones * '"') - ones) |
		((w ^ ones * '\\') - ones));

	return special == 0 ? sizeof(w) : (size_t)__builtin_ctzll(special) / 8;
}

/*
 * Escapes the characters that start in the first len bytes of s, and gives the
 * bytes that they took.  Every byte of every result comes through here twice,
 * so room is reserved once, and plain text is copied a word at a time.
 */
static size_t
add_escaped(struct buf *b, struct span s, size_t len)
{
	char *start = buf_reserve(b, len * ESCAPE_MAX), *out = start;
	uint64_t word;
	size_t i = 0, plain;

	while (i < len) {
		if (len - i >= sizeof(word)) {
			memcpy(&word, s.p + i, sizeof(word));
			memcpy(out, &word, sizeof(word));
			plain = count_plain(word);
			out += plain;
			i += plain;
			if (plain == sizeof(word))
				continue;
		}
		i += put_character(&out, (struct span){ s.p + i, s.len - i });
	}
	buf_commit(b, (size_t)(out - start));
	return i;
}

static void
add_string(struct buf *b, struct span s)
{
	buf_addc(b, '"');
	while (s.len > 0)
		s = span_skip(s,
		    add_escaped(b, s, MINIMUM(s.len, STRING_STEP)));
	buf_addc(b, '"');
}

static inline void
add_comma(struct buf *b)
{
	char last = b->len > 0 ? b->data[b->len - 1] : '[';

	if (last != '[' && last != '{' && last != ':')
		buf_addc(b, ',');
}

void
jw_key(struct buf *b, struct span key)
{
	add_comma(b);
	add_string(b, key);
	buf_addc(b, ':');
}

static inline void
begin_value(struct buf *b, const char *key)
{
	if (key != NULL)
		jw_key(b, span_of(key));
	else
		add_comma(b);
}

void
jw_raw(struct buf *b, const char *key, struct span json)
{
	begin_value(b, key);
	buf_add_span(b, json);
}

void
jw_object(struct buf *b, const char *key)
{
	jw_raw(b, key, SPAN("{"));
}

void
jw_object_end(struct buf *b)
{
	buf_addc(b, '}');
}

void
jw_array(struct buf *b, const char *key)
{
	jw_raw(b, key, SPAN("["));
}

void
jw_array_end(struct buf *b)
{
	buf_addc(b, ']');
}

void
jw_null(struct buf *b, const char *key)
{
	jw_raw(b, key, SPAN("null"));
}

void
jw_bool(struct buf *b, const char *key, bool value)
{
	jw_raw(b, key, value ? SPAN("true") : SPAN("false"));
}

void
jw_int(struct buf *b, const char *key, int64_t n)
{
	jw_raw(b, key, n < 0 ? SPAN("-") : SPAN(""));
	buf_add_u64(b, n < 0 ? -(uint64_t)n : (uint64_t)n);
}

void
jw_uint(struct buf *b, const char *key, uint64_t n)
{
	begin_value(b, key);
	buf_add_u64(b, n);
}

void
jw_span(struct buf *b, const char *key, struct span s)
{
	begin_value(b, key);
	add_string(b, s);
}

void
jw_string(struct buf *b, const char *key, const char *s)
{
	if (s != NULL)
		jw_span(b, key, span_of(s));
	else
		jw_null(b, key);
}

void
jw_vprintf(struct buf *b, const char *key, const char *fmt, va_list ap)
{
	struct buf text = { 0 };

	buf_vprintf(&text, fmt, ap);
	jw_span(b, key, buf_span(&text));
	buf_free(&text);
}

void
jw_printf(struct buf *b, const char *key, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	jw_vprintf(b, key, fmt, ap);
	va_end(ap);
}

void
jw_fixed(struct buf *b, const char *key, double value, int decimals)
{
	size_t start, len;

	if (!isfinite(value)) {
		jw_null(b, key);
		return;
	}
	begin_value(b, key);
	start = b->len;
	buf_printf(b, "%.*f", decimals, value);
	for (len = b->len; decimals > 0 && b->data[len - 1] == '0'; len--)
		continue;
	buf_truncate(b, len - (b->data[len - 1] == '.'));
	if (strcmp(b->data + start, "-0") == 0) {
		buf_truncate(b, start);
		buf_addc(b, '0');
	}
}
