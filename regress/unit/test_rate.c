#include "lib/map.h"
#include "lib/rate.h"
#include "unit.h"

#define MINUTE (60 * USEC_PER_SEC)
#define STEPS 3000

static void
the_window_slides(void)
{
	struct rate_table *table = rate_table_new((struct rate){ 2, 60 });

	rate_count(table, SPAN("a"), 0);
	rate_count(table, SPAN("a"), MINUTE - 1);
	CHECK_INT(rate_wait(table, SPAN("a"), MINUTE - 1), 1);
	CHECK_INT(rate_wait(table, SPAN("b"), MINUTE - 1), 0);
	CHECK_INT(rate_wait(table, SPAN("a"), MINUTE), 0);
	rate_count(table, SPAN("a"), MINUTE);
	CHECK_INT(rate_wait(table, SPAN("a"), MINUTE), 60);
	rate_table_free(table);
}

static void
no_limit(void)
{
	struct rate_table *table = rate_table_new((struct rate){ 0 });

	rate_count(table, SPAN(""), 0);
	CHECK_INT(rate_wait(table, SPAN(""), 0), 0);
	rate_table_free(table);
}

/* The plain way: look back through every call. */
static bool
allowed(const int64_t *times, size_t count, int64_t now)
{
	size_t recent = 0;

	for (size_t i = 0; i < count; i++)
		recent += now - times[i] < MINUTE;
	return recent < 5;
}

static void
agrees_with_counting(void)
{
	static const char *const keys[] = { "", "short",
		"a key that is longer than a hash is, 1",
		"a key that is longer than a hash is, 2" };
	static int64_t times[NITEMS(keys)][STEPS];
	struct rate_table *table = rate_table_new((struct rate){ 5, 60 });
	size_t counts[NITEMS(keys)] = { 0 }, refused = 0;
	int64_t now = 0;

	for (int step = 0; step < STEPS; step++) {
		size_t k = unit_random(NITEMS(keys));
		int64_t wait;

		now += (int64_t)unit_random(20) * USEC_PER_SEC / 4;
		wait = rate_wait(table, span_of(keys[k]), now) * USEC_PER_SEC;
		CHECK(allowed(times[k], counts[k], now + wait));
		if (wait > 0) {
			CHECK(!allowed(times[k], counts[k],
			    now + wait - USEC_PER_SEC));
			refused++;
		} else {
			rate_count(table, span_of(keys[k]), now);
			times[k][counts[k]++] = now;
		}
	}
	CHECK(refused > STEPS / 10 && refused < STEPS / 2);
	rate_table_free(table);
}

static void
a_full_table_waits_and_forgets_nothing(void)
{
	struct rate_table *table = rate_table_new((struct rate){ 1000, 60 });

	rate_count(table, SPAN("first"), 0);
	for (uint32_t i = 1; i < RATE_CALLS_MAX; i++) {
		uint32_t key = i / 1000;

		rate_count(table, MAP_KEY(key), MINUTE / 2);
	}
	CHECK_INT(rate_wait(table, SPAN("new"), MINUTE / 2), 30);
	CHECK_INT(rate_wait(table, SPAN("new"), MINUTE), 0);
	rate_table_free(table);
}

int
main(void)
{
	the_window_slides();
	no_limit();
	agrees_with_counting();
	a_full_table_waits_and_forgets_nothing();
	return unit_done();
}
