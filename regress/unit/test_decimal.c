#include <string.h>

#include "lib/decimal.h"
#include "unit.h"

static void
plain_forms(void)
{
	static const char *const cases[][2] = {
		{ "0", "0" },
		{ "-0.000e9", "0" },
		{ "007.100", "7.1" },
		{ "100", "100" },
		{ "1.5e3", "1500" },
		{ "0.001E+2", "0.1" },
		{ "-25e-4", "-0.0025" },
		{ "10e-1", "1" },
		{ "1e-30", "0.000000000000000000000000000001" },
	};
	struct decimal plain;

	for (size_t i = 0; i < NITEMS(cases); i++)
		if (CHECK(decimal_parse(span_of(cases[i][0]), &plain)))
			CHECK_STR(plain.s, cases[i][1]);
	CHECK(decimal_parse(SPAN("-9e64"), &plain) && strlen(plain.s) == 66);
}

static void
refusals(void)
{
	static const char *const texts[] = { "", "-", "+1", "1.", ".5", "1e",
		"1e+-1", " 1", "1 ", "0x1", "1,5", "inf", "1e65", "1e-31",
		"1e99999999999999999999" };
	struct decimal plain;

	for (size_t i = 0; i < NITEMS(texts); i++)
		CHECK(!decimal_parse(span_of(texts[i]), &plain));
}

static void
order(void)
{
	static const char *const rising[] = { "-100", "-99.5", "-99", "-0.25",
		"0", "0.05", "0.5", "0.51", "9", "9.9", "10" };

	for (size_t i = 0; i < NITEMS(rising); i++) {
		for (size_t j = 0; j < NITEMS(rising); j++) {
			int order = decimal_compare(rising[i], rising[j]);

			CHECK((order < 0) == (i < j) && (order > 0) == (i > j));
		}
	}
}

int
main(void)
{
	plain_forms();
	refusals();
	order();
	return unit_done();
}
