#include <string.h>
#include <time.h>

#include "lib/date.h"

static bool
read_digits(struct span text, size_t at, size_t len, int *out)
{
	uint64_t n;

	if (!span_to_u64(span_head(span_skip(text, at), len), &n))
		return false;
	*out = (int)n;
	return true;
}

static void
write_digits(char *to, size_t len, int n)
{
	for (; len > 0; n /= 10)
		to[--len] = (char)('0' + n % 10);
}

static int
month_length(int year, int month)
{
	static const int days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30,
		31 };
	bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

	return days[month - 1] + (month == 2 && leap);
}

/* Not timegm(3), which may open the zone files from inside the sandbox. */
static int32_t
new_years_day(int year)
{
	int past = year - 1;

	return DATE_MIN + past * 365 + past / 4 - past / 100 + past / 400;
}

bool
date_parse(struct span text, int32_t *day)
{
	int year, month, mday;

	if (text.len != DATE_LEN || text.p[4] != '-' || text.p[7] != '-' ||
	    !read_digits(text, 0, 4, &year) ||
	    !read_digits(text, 5, 2, &month) || !read_digits(text, 8, 2, &mday))
		return false;
	if (year < 1 || month < 1 || month > 12 || mday < 1 ||
	    mday > month_length(year, month))
		return false;
	*day = new_years_day(year) + mday - 1;
	while (--month > 0)
		*day += month_length(year, month);
	return true;
}

static bool
time_parse(struct span text, int64_t *us)
{
	char full[] = "00:00:00.000000";
	int hour, minute, second, fraction;

	if ((text.len != 5 && text.len != 8 && text.len < 10) ||
	    text.len >= sizeof(full))
		return false;
	memcpy(full, text.p, text.len);
	text = (struct span){ full, sizeof(full) - 1 };
	if (full[2] != ':' || full[5] != ':' || full[8] != '.' ||
	    !read_digits(text, 0, 2, &hour) || hour > 23 ||
	    !read_digits(text, 3, 2, &minute) || minute > 59 ||
	    !read_digits(text, 6, 2, &second) || second > 59 ||
	    !read_digits(text, 9, 6, &fraction))
		return false;
	*us = ((hour * 60 + minute) * 60 + second) * USEC_PER_SEC + fraction;
	return true;
}

bool
datetime_parse(struct span text, int64_t *us)
{
	int32_t day;

	*us = 0;
	if (!date_parse(span_head(text, DATE_LEN), &day))
		return false;
	if (text.len > DATE_LEN &&
	    ((text.p[DATE_LEN] != ' ' && text.p[DATE_LEN] != 'T') ||
		!time_parse(span_skip(text, DATE_LEN + 1), us)))
		return false;
	*us += day * USEC_PER_SEC * SECONDS_PER_DAY;
	return true;
}

struct date_text
date_text(int32_t day)
{
	struct date_text text = { "0000-00-00" };
	int year, month = 1;

	day = MAXIMUM(DATE_MIN, MINIMUM(day, DATE_MAX));
	year = 1 + (day - DATE_MIN) / 366;
	while (new_years_day(year + 1) <= day)
		year++;
	day -= new_years_day(year);
	while (day >= month_length(year, month))
		day -= month_length(year, month++);
	write_digits(text.s, 4, year);
	write_digits(text.s + 5, 2, month);
	write_digits(text.s + 8, 2, day + 1);
	return text;
}

int32_t
date_today_utc(void)
{
	return (int32_t)(time(NULL) / SECONDS_PER_DAY);
}
