/*
 * Checks for the C unit tests.  A test program's main() calls its cases and
 * returns unit_done(), which fails if a check did, or if none ran.
 */
#ifndef UNIT_H
#define UNIT_H

#include "lib/buf.h"

#define CHECK(condition) unit_check(__FILE__, __LINE__, #condition, (condition))
#define CHECK_INT(got, want) \
	unit_check_int(__FILE__, __LINE__, (int64_t)(got), (int64_t)(want))
#define CHECK_SPAN(got, want) unit_check_span(__FILE__, __LINE__, got, want)
#define CHECK_STR(got, want) CHECK_SPAN(span_of(got), want)

/* Each gives whether it held. */
bool unit_check(const char *file, int line, const char *what, bool);
bool unit_check_int(const char *file, int line, int64_t got, int64_t want);
bool unit_check_span(const char *file, int line, struct span got,
    const char *want);

/* The same sequence in every run, from 0 to below the limit. */
uint64_t unit_random(uint64_t limit);

int unit_done(void);

#endif
