#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/sum.h"

#define LIMB_DIGITS 9
#define LIMB_BASE 1000000000
#define FRACTION_LIMBS 5 /* MariaDB's DECIMAL has up to 38 places */
#define FRACTION_DIGITS ((int64_t)FRACTION_LIMBS * LIMB_DIGITS)

/* The top limb is left for carries. */
#define ALL_DIGITS ((int64_t)(SUM_LIMBS - 1) * LIMB_DIGITS)

static const int64_t powers[LIMB_DIGITS] = { 1, 10, 100, 1000, 10000, 100000,
	1000000, 10000000, 100000000 };

/* Adds digits downwards from a place, counted from the least that we keep. */
static bool
add_digits(struct sum *sum, struct span digits, int64_t place)
{
	for (size_t i = 0; i < digits.len; i++, place--) {
		if (!isdigit((unsigned char)digits.p[i]))
			return false;
		if (digits.p[i] == '0' || place < 0)
			continue;
		if (place >= ALL_DIGITS)
			return false;
		sum->limbs[place / LIMB_DIGITS] +=
		    (digits.p[i] - '0') * powers[place % LIMB_DIGITS];
	}
	return true;
}

bool
sum_add_text(struct sum *sum, struct span text)
{
	struct sum term = { 0 };
	bool negative = span_starts(text, "-");
	struct span rest = span_skip(text, negative ? 1 : 0);
	bool scaled = span_has(rest, 'e');
	struct span fraction = span_field(&rest, 'e');
	struct span whole = span_field(&fraction, '.');
	int64_t exponent = 0, point;

	if (span_starts(rest, "+"))
		rest = span_skip(rest, 1);
	if (scaled &&
	    (!span_to_i64(rest, &exponent) || exponent < INT16_MIN ||
		exponent > INT16_MAX))
		return false;
	point = FRACTION_DIGITS + exponent;
	if (whole.len == 0 ||
	    !add_digits(&term, whole, point + (int64_t)whole.len - 1) ||
	    !add_digits(&term, fraction, point - 1))
		return false;
	if (negative)
		sum_subtract(sum, &term);
	else
		sum_add(sum, &term);
	return true;
}

void
sum_add(struct sum *sum, const struct sum *term)
{
	for (size_t i = 0; i < SUM_LIMBS; i++)
		sum->limbs[i] += term->limbs[i];
}

void
sum_subtract(struct sum *sum, const struct sum *term)
{
	for (size_t i = 0; i < SUM_LIMBS; i++)
		sum->limbs[i] -= term->limbs[i];
}

/* Brings every limb but the top one, which keeps the sign, into [0, base). */
static void
carry(struct sum *number)
{
	for (size_t i = 0; i + 1 < SUM_LIMBS; i++) {
		int64_t over = number->limbs[i] / LIMB_BASE -
		    (number->limbs[i] % LIMB_BASE < 0);

		number->limbs[i] -= over * LIMB_BASE;
		number->limbs[i + 1] += over;
	}
}

void
sum_print(struct buf *out, const struct sum *number)
{
	struct sum size = *number;
	size_t top = SUM_LIMBS - 1;

	carry(&size);
	if (size.limbs[top] < 0) {
		buf_addc(out, '-');
		memset(&size, 0, sizeof(size));
		sum_subtract(&size, number);
		carry(&size);
	}
	while (top > FRACTION_LIMBS && size.limbs[top] == 0)
		top--;
	buf_add_u64(out, (uint64_t)size.limbs[top]);
	while (top-- > 0)
		buf_printf(out, "%s%09" PRId64,
		    top == FRACTION_LIMBS - 1 ? "." : "", size.limbs[top]);
	while (out->data[out->len - 1] == '0')
		buf_truncate(out, out->len - 1);
	if (out->data[out->len - 1] == '.')
		buf_truncate(out, out->len - 1);
}

double
sum_to_double(const struct sum *number)
{
	struct buf text = { 0 };
	double value;

	sum_print(&text, number);
	value = strtod(buf_str(&text), NULL);
	buf_free(&text);
	return value;
}
