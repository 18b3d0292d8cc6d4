#include <endian.h>
#include <math.h>
#include <string.h>

#include "lib/jsonw.h"
#include "lib/utf8.h"

/* The most bytes that one character of a string becomes. */
#define ESCAPE_MAX 6
#define STRING_STEP 1024

/* The compiler works on all of these at once, where the CPU can. */
typedef signed char block __attribute__((vector_size(16)));

/* Of a block or a signed byte, where all beyond ASCII is below a space. */
#define IS_SPECIAL(c) (((c) < ' ') | ((c) == '"') | ((c) == '\\'))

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

/* Adds the character that such a byte starts, and gives its size. */
static size_t
put_special(char **out, const char *in, const char *end)
{
	uint32_t code_point;
	size_t size;

	if (*in == '"' || *in == '\\') {
		*(*out)++ = '\\';
		*(*out)++ = *in;
		return 1;
	}
	if ((unsigned char)*in < ' ') {
		*out = put_control(*out, (unsigned char)*in);
		return 1;
	}
	if ((size = utf8_decode(span_between(in, end), &code_point)) > 0) {
		memcpy(*out, in, size);
		*out += size;
		return size;
	}
	memcpy(*out, UTF8_REPLACEMENT, sizeof(UTF8_REPLACEMENT));
	*out += sizeof(UTF8_REPLACEMENT) - 1;
	return 1;
}

/* How many bytes of a block stand for themselves before a special one. */
static size_t
count_plain(block bytes)
{
	const block special = IS_SPECIAL(bytes);
	uint64_t halves[2];

	memcpy(halves, &special, sizeof(halves));
	if (halves[0] != 0)
		return (size_t)__builtin_ctzll(le64toh(halves[0])) / 8;
	if (halves[1] != 0)
		return 8 + (size_t)__builtin_ctzll(le64toh(halves[1])) / 8;
	return sizeof(bytes);
}

/* Copies up to the first special byte, and gives the count. */
static size_t
copy_plain(char *out, const char *in, size_t len)
{
	size_t done = 0, plain;
	block bytes;

	for (; len - done >= sizeof(bytes); done += plain) {
		memcpy(&bytes, in + done, sizeof(bytes));
		memcpy(out + done, &bytes, sizeof(bytes));
		if ((plain = count_plain(bytes)) < sizeof(bytes))
			return done + plain;
	}
	for (; done < len && !IS_SPECIAL((signed char)in[done]); done++)
		out[done] = in[done];
	return done;
}

/*
 * Escapes the characters that start in the first len bytes of *s, and takes
 * them from it.  Every byte of every result comes through here twice, so the
 * caller reserves room once.
 */
static char *
put_escaped(char *out, struct span *s, size_t len)
{
	const char *in = s->p, *stop = in + len, *end = in + s->len;

	while (in < stop) {
		const size_t plain = copy_plain(out, in, (size_t)(stop - in));

		out += plain;
		in += plain;
		while (in < stop && IS_SPECIAL((signed char)*in))
			in += put_special(&out, in, end);
	}
	*s = span_between(in, end);
	return out;
}

/* Gives room for a value, behind any comma that is due.  See finish(). */
static inline char *
start(struct buf *b, size_t size)
{
	char *out = buf_reserve(b, size + 1);
	const char last = b->len > 0 ? out[-1] : '[';

	*out = ',';
	return out + (last != '[' && last != '{' && last != ':');
}

static inline void
finish(struct buf *b, const char *out)
{
	buf_commit(b, (size_t)(out - (b->data + b->len)));
}

static void
add_string(struct buf *b, struct span s)
{
	const size_t step = MINIMUM(s.len, STRING_STEP);
	const size_t room = step * ESCAPE_MAX + 2;
	char *out = start(b, room);

	*out++ = '"';
	while (s.len > 0) {
		out = put_escaped(out, &s, MINIMUM(s.len, step));
		if (s.len > 0) {
			finish(b, out);
			out = buf_reserve(b, room);
		}
	}
	*out++ = '"';
	finish(b, out);
}

void
jw_key(struct buf *b, struct span key)
{
	add_string(b, key);
	buf_addc(b, ':');
}

static inline void
add_key(struct buf *b, const char *key)
{
	if (key != NULL)
		jw_key(b, span_of(key));
}

void
jw_raw(struct buf *b, const char *key, struct span json)
{
	char *out;

	add_key(b, key);
	out = start(b, json.len);
	if (json.len > 0)
		memcpy(out, json.p, json.len);
	finish(b, out + json.len);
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
	jw_raw(b, key, SPAN(""));
	buf_add_u64(b, n);
}

void
jw_span(struct buf *b, const char *key, struct span s)
{
	add_key(b, key);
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
	size_t first, len;

	if (!isfinite(value)) {
		jw_null(b, key);
		return;
	}
	jw_raw(b, key, SPAN(""));
	first = b->len;
	buf_printf(b, "%.*f", decimals, value);
	for (len = b->len; decimals > 0 && b->data[len - 1] == '0'; len--)
		continue;
	buf_truncate(b, len - (b->data[len - 1] == '.'));
	if (strcmp(b->data + first, "-0") == 0) {
		buf_truncate(b, first);
		buf_addc(b, '0');
	}
}

void
jw_escape_for_terminals(struct buf *b)
{
	struct buf safe = { 0 };
	struct span rest = buf_span(b);
	size_t plain = 0;

	while (plain < b->len && b->data[plain] >= ' ' && b->data[plain] <= '~')
		plain++;
	if (plain == b->len)
		return;
	buf_add(&safe, b->data, plain);
	for (rest = span_skip(rest, plain); rest.len > 0;) {
		utf8_add_visible(&safe, span_field(&rest, 0x7f));
		if (rest.p[-1] == 0x7f)
			buf_adds(&safe, "\\u007f");
	}
	buf_free(b);
	*b = safe;
}
