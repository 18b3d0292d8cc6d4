#include <inttypes.h>

#include "lib/sum.h"
#include "unit.h"

static void
check_sum(const char *a, const char *b, const char *want)
{
	struct sum sum = { 0 };
	struct buf text = { 0 };

	CHECK(sum_add_text(&sum, span_of(a)));
	CHECK(sum_add_text(&sum, span_of(b)));
	sum_print(&text, &sum);
	CHECK_STR(buf_str(&text), want);
	buf_free(&text);
}

static void
test_examples(void)
{
	check_sum("0.1", "0.2", "0.3");
	check_sum("100", "-100.00", "0");
	check_sum("-0.5", "0.25", "-0.25");
	check_sum("999999999", "1", "1000000000");
	check_sum("-1000000000", "0.000000001", "-999999999.999999999");
	check_sum("18446744073709551615", "18446744073709551615",
	    "36893488147419103230");
	check_sum("0.00000000000000000000000000000000000001", "1",
	    "1.00000000000000000000000000000000000001");
	check_sum("1.5e-7", "2e+20", "200000000000000000000.00000015");
	check_sum("99999999999999999999999999999999999",
	    "0.999999999999999999999999999999",
	    "99999999999999999999999999999999999."
	    "999999999999999999999999999999");
}

static void
test_refusals(void)
{
	static const char *const bad[] = { "", "-", "x", "1x", "1.2.3", "1e",
		"1e81", "1e99999999999", ".5", "1 ", "--1", "2026-01-31" };
	struct sum sum = { 0 };

	for (size_t i = 0; i < NITEMS(bad); i++)
		CHECK(!sum_add_text(&sum, span_of(bad[i])));
	CHECK(sum_to_double(&sum) == 0);
}

/* Against integer arithmetic, at every place in the limbs. */
static void
test_random_sums(void)
{
	for (int shift = -20; shift <= 40; shift++) {
		struct sum sum = { 0 }, total = { 0 };
		struct buf text = { 0 };
		int64_t want = 0, got = 0;

		for (int i = 0; i < 50; i++) {
			int64_t term = (int64_t)unit_random(UINT64_C(1) << 50) -
			    (INT64_C(1) << 49);

			want += term;
			buf_truncate(&text, 0);
			buf_printf(&text, "%" PRId64 "e%d", term, shift);
			CHECK(sum_add_text(&sum, buf_span(&text)));
		}
		buf_truncate(&text, 0);
		sum_print(&text, &sum);
		buf_printf(&text, "e%d", -shift);
		CHECK(sum_add_text(&total, buf_span(&text)));
		buf_truncate(&text, 0);
		sum_print(&text, &total);
		CHECK(span_to_i64(buf_span(&text), &got));
		CHECK_INT(got, want);
		buf_free(&text);
	}
}

int
main(void)
{
	test_examples();
	test_refusals();
	test_random_sums();
	return unit_done();
}
