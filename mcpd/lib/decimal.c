#include <string.h>

#include "lib/decimal.h"

#define EXPONENT_MAX 1000000

/* A number as written: its digits on each side of the point. */
struct written {
	bool negative;
	struct span whole;
	struct span fraction;
	int64_t exponent;
};

static bool
take(struct span *rest, char c)
{
	if (rest->len == 0 || rest->p[0] != c)
		return false;
	*rest = span_skip(*rest, 1);
	return true;
}

static bool
take_digits(struct span *rest, struct span *digits)
{
	size_t n = 0;

	while (n < rest->len && rest->p[n] >= '0' && rest->p[n] <= '9')
		n++;
	*digits = span_head(*rest, n);
	*rest = span_skip(*rest, n);
	return n > 0;
}

static bool
read_written(struct span text, struct written *w)
{
	uint64_t size;
	bool down;

	w->negative = take(&text, '-');
	if (!take_digits(&text, &w->whole) ||
	    (take(&text, '.') && !take_digits(&text, &w->fraction)))
		return false;
	if (!take(&text, 'e') && !take(&text, 'E'))
		return text.len == 0;
	down = !take(&text, '+') && take(&text, '-');
	if (!span_to_u64(text, &size) || size > EXPONENT_MAX)
		return false;
	w->exponent = down ? -(int64_t)size : (int64_t)size;
	return true;
}

/* Counting from the first written digit; all others are zeros. */
static char
digit_at(const struct written *w, int64_t at)
{
	size_t i = (size_t)at;

	if (at < 0)
		return '0';
	if (i < w->whole.len)
		return w->whole.p[i];
	if (i - w->whole.len < w->fraction.len)
		return w->fraction.p[i - w->whole.len];
	return '0';
}

bool
decimal_parse(struct span text, struct decimal *plain)
{
	struct written w = { .fraction = SPAN("") };
	int64_t first = 0, end, point;
	char *out = plain->s;

	if (!read_written(text, &w))
		return false;
	end = (int64_t)(w.whole.len + w.fraction.len);
	point = (int64_t)w.whole.len + w.exponent;
	while (end > 0 && digit_at(&w, end - 1) == '0')
		end--;
	if (end == 0) {
		*plain = (struct decimal){ "0" };
		return true;
	}
	while (first < point && digit_at(&w, first) == '0')
		first++;
	first = MINIMUM(first, point);
	end = MAXIMUM(end, point);
	if (end - first > DECIMAL_DIGITS_MAX || end - point > DECIMAL_SCALE_MAX)
		return false;
	if (w.negative)
		*out++ = '-';
	if (first == point)
		*out++ = '0';
	for (int64_t at = first; at < end; at++) {
		if (at == point)
			*out++ = '.';
		*out++ = digit_at(&w, at);
	}
	*out = '\0';
	return true;
}

static int
compare_sizes(const char *a, const char *b)
{
	size_t whole_a = strcspn(a, "."), whole_b = strcspn(b, ".");

	if (whole_a != whole_b)
		return whole_a < whole_b ? -1 : 1;
	return strcmp(a, b);
}

int
decimal_compare(const char *a, const char *b)
{
	if (*a == '-')
		return *b == '-' ? compare_sizes(b + 1, a + 1) : -1;
	return *b == '-' ? 1 : compare_sizes(a, b);
}
