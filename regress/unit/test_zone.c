#include "lib/zone.h"
#include "unit.h"

#define HOUR INT64_C(3600)

/* 2026-03-08 07:00 UTC, when New York's clocks go from 02:00 to 03:00. */
#define SPRING INT64_C(1772953200)

int
main(void)
{
	CHECK(zone_exists("UTC"));
	CHECK(zone_exists("America/New_York"));
	CHECK(!zone_exists("America"));
	CHECK(!zone_exists("America/Gotham"));
	CHECK(!zone_exists("leapseconds"));
	CHECK(!zone_exists("../zoneinfo/Asia/Tokyo"));
	CHECK(!zone_exists(""));

	zone_load("America/New_York");
	CHECK_INT(zone_from_utc(SPRING - 1), SPRING - 1 - 5 * HOUR);
	CHECK_INT(zone_from_utc(SPRING), SPRING - 4 * HOUR);
	for (int64_t at = SPRING - 9 * HOUR; at < SPRING + 9 * HOUR; at += 900)
		CHECK_INT(zone_to_utc(zone_from_utc(at)), at);

	zone_load(NULL);
	CHECK_INT(zone_from_utc(SPRING), SPRING);
	return unit_done();
}
