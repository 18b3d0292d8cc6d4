/*
 * Calendar dates, Gregorian in the years 1 to 9999, as day numbers.  Day 0 is
 * 1970-01-01, and no time zone is involved.
 */
#ifndef LIB_DATE_H
#define LIB_DATE_H

#include "lib/buf.h"

#define DATE_MIN (-719162) /* 0001-01-01 */
#define DATE_MAX 2932896   /* 9999-12-31 */
#define DATE_LEN 10
#define SECONDS_PER_DAY 86400

struct date_text {
	char s[DATE_LEN + 1];
};

/* Exactly YYYY-MM-DD, and a day that exists. */
bool date_parse(struct span, int32_t *day) MUST_CHECK;

/*
 * A date, then optionally " " or "T" and HH:MM, HH:MM:SS or HH:MM:SS.ffffff.
 * Gives microseconds from the start of day 0.
 */
bool datetime_parse(struct span, int64_t *us) MUST_CHECK;

/* Use as date_text(day).s.  A day out of range is taken as the nearest end. */
struct date_text date_text(int32_t day);

int32_t date_today_utc(void);

#endif
