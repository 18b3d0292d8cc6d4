#include <stdio.h>
#include <time.h>

#include "lib/date.h"
#include "unit.h"

static void
check_day(int32_t day)
{
	time_t seconds = (time_t)day * SECONDS_PER_DAY;
	int32_t back = 0;
	char want[40];
	struct tm tm;

	gmtime_r(&seconds, &tm);
	snprintf(want, sizeof(want), "%04d-%02d-%02d", tm.tm_year + 1900,
	    tm.tm_mon + 1, tm.tm_mday);
	CHECK_STR(date_text(day).s, want);
	CHECK(date_parse(span_of(want), &back) && back == day);
}

static void
days_agree_with_libc(void)
{
	for (int32_t day = -26000; day < 48000; day++)
		check_day(day);
	for (int i = 0; i < 10000; i++)
		check_day(DATE_MIN + (int32_t)unit_random(DATE_MAX - DATE_MIN));
	check_day(DATE_MIN);
	check_day(DATE_MAX);
	CHECK_STR(date_text(INT32_MIN).s, "0001-01-01");
	CHECK_STR(date_text(INT32_MAX).s, "9999-12-31");
}

static void
impossible_dates(void)
{
	static const char *const texts[] = { "", "1900-02-29", "2026-02-29",
		"2026-04-31", "2026-13-01", "2026-00-10", "2026-01-00",
		"0000-01-01", "2026/01/01", "2026-1-011", "+026-01-01",
		"2026-01-01 " };
	int32_t day;

	for (size_t i = 0; i < NITEMS(texts); i++)
		CHECK(!date_parse(span_of(texts[i]), &day));
}

static void
times(void)
{
	static const char *const wrong[] = { "1970-01-01T", "1970-01-01 10",
		"1970-01-01 24:00", "1970-01-01 10:60", "1970-01-01 10:00:60",
		"1970-01-01 10:00:", "1970-01-01 10:00:00.", "1970-01-01_10:00",
		"1970-01-01 10:00:00Z", "1970-01-01 10:00:00.1234567" };
	int64_t us;

	CHECK(datetime_parse(SPAN("1970-01-02"), &us) && us == 86400000000);
	CHECK(datetime_parse(SPAN("1970-01-01T01:02"), &us) &&
	    us == 3720000000);
	CHECK(datetime_parse(SPAN("1969-12-31 23:59:59.25"), &us) &&
	    us == -750000);
	for (size_t i = 0; i < NITEMS(wrong); i++)
		CHECK(!datetime_parse(span_of(wrong[i]), &us));
}

int
main(void)
{
	days_agree_with_libc();
	impossible_dates();
	times();
	return unit_done();
}
