#include <string.h>

#include "lib/jsonw.h"
#include "tools/table.h"
#include "unit.h"

static void
test_cells(void)
{
	static const struct {
		enum cell_kind kind;
		const char *cell;
		size_t room;
		const char *json;
		bool cut;
	} cases[] = {
		{ CELL_INTEGER, "-9007199254740991", 0, "-9007199254740991" },
		{ CELL_INTEGER, "9007199254740992", 0, "\"9007199254740992\"" },
		{ CELL_INTEGER, "00000000000000000042", 0, "42" },
		{ CELL_DECIMAL, "1234567890123.45", 0, "1234567890123.45" },
		{ CELL_DECIMAL, "12345678901234.56", 0,
		    "\"12345678901234.56\"" },
		{ CELL_DECIMAL, "0.00000000000000000012", 0,
		    "0.00000000000000000012" },
		{ CELL_DECIMAL, "0.1234567890123456", 0,
		    "\"0.1234567890123456\"" },
		{ CELL_DECIMAL, "-0.0000000000000000", 0,
		    "-0.0000000000000000" },
		{ CELL_FLOAT, "1.2345678901234568e17", 0,
		    "1.2345678901234568e17" },
		{ CELL_FLOAT, "inf", 0, "\"inf\"" },
		{ CELL_TIME, "2026-01-31", 0, "\"2026-01-31\"" },
		{ CELL_TEXT, NULL, 0, "null" },
		{ CELL_TEXT, "a\xff", 9, "\"a\xef\xbf\xbd\"" },
		{ CELL_TEXT, "猫猫", 8, "\"猫猫\"" },
		{ CELL_TEXT, "猫猫", 7, "\"猫\"", true },
		{ CELL_TEXT, "\"\"\"\"", 7, "\"\\\"\\\"\"", true },
		{ CELL_BINARY, "abc", 10, "\"0x616263\"" },
		{ CELL_BINARY, "abc", 9, "\"0x6162\"", true },
		{ CELL_JSON, " [1.50, \"a b\", {} ] ", 15,
		    "[1.50,\"a b\",{}]" },
		{ CELL_JSON, "[1, 2, 3]", 6, "\"[1, \"", true },
		{ CELL_JSON, "[1,", 99, "\"[1,\"" },
		{ CELL_JSON, "1],[2", 99, "\"1],[2\"" },
		{ CELL_JSON, "01", 99, "\"01\"" },
		{ CELL_JSON, "", 99, "\"\"" },
		{ CELL_JSON, "\"\\ud83c\\udf38\"", 99, "\"\\ud83c\\udf38\"" },
		{ CELL_JSON, "\"\\ud83c\"", 99, "\"\\\"\\\\ud83c\\\"\"" },
	};

	for (size_t i = 0; i < NITEMS(cases); i++) {
		const struct column column = { "c", "t", cases[i].kind };
		struct buf out = { 0 };

		buf_adds(&out, "[0");
		CHECK_INT(cell_write(&out, &column, span_of(cases[i].cell),
			      cases[i].room),
		    !cases[i].cut);
		CHECK_SPAN(
		    span_skip(buf_span(&out), strlen("[0,")), cases[i].json);
		buf_free(&out);
	}
}

static void
test_warnings(void)
{
	struct warnings warnings = { 0 };
	struct buf out = { 0 };

	warnings_write(&out, &warnings);
	CHECK_INT(out.len, 0);
	warnings_add(&warnings, "same");
	warnings_add(&warnings, "same");
	warnings_add(&warnings, "%0300d", 0);
	warnings_lead(&warnings, "first");
	warnings_write_within(&out, &warnings, 100);
	CHECK_STR(buf_str(&out),
	    "\"warnings\":[\"first\",\"same\",\"Warnings left out: 1.\"]");
	buf_free(&out);
}

/* However many warnings there are, the one for a cut is kept, in budget. */
static void
test_budget(void)
{
	const struct column column = { "c", "text", CELL_TEXT };
	const struct span cell = SPAN("a row of some length");

	for (size_t budget = TABLE_ROOM_MIN; budget < 20000; budget += 97) {
		struct buf out = { 0 };
		struct table table;

		table_begin(&table, &out, &column, 1, UINT64_MAX, budget);
		while (table_row(&table, &cell))
			continue;
		for (int i = 0; i < 50; i++)
			warnings_add(&table.warnings, "%040d", i);
		table_end(&table, NULL);
		CHECK(table.rows > 0 && out.len <= budget);
		CHECK(strstr(buf_str(&out),
			  "\"truncated\":true,\"warnings\":[\"Cut after") !=
		    NULL);
		buf_free(&out);
	}
}

int
main(void)
{
	test_cells();
	test_warnings();
	test_budget();
	return unit_done();
}
