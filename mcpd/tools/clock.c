#include <time.h>

#include "lib/date.h"
#include "lib/zone.h"
#include "tools/clock.h"

static const char clock_sql[] =
    "SELECT VERSION(), "
    "IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone), NOW(), "
    "TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW())";

int
server_clock_read(struct call *call, const struct database *database,
    struct server_clock *clock)
{
	struct conn *conn =
	    call_connect(call, database->reader, USE_STATEMENTS);
	struct rows *rows;
	int status = 0;

	if (conn == NULL)
		return -1;
	if ((rows = conn_query(conn, span_of(clock_sql))) == NULL)
		return call_sql_failed(call, conn, NULL);
	if (rows_next(rows) == 1 &&
	    span_to_i64(rows->cells[3], &clock->offset)) {
		clock->version = arena_string(&call->arena, rows->cells[0]);
		clock->zone = arena_string(&call->arena, rows->cells[1]);
		clock->now = arena_string(&call->arena, rows->cells[2]);
	} else
		status = call_sql_failed(call, conn, NULL);
	rows_close(rows);
	return status;
}

int32_t
day_of(int64_t seconds)
{
	return (int32_t)(seconds / SECONDS_PER_DAY -
	    (seconds % SECONDS_PER_DAY < 0));
}

int32_t
zone_today(void)
{
	return day_of(zone_from_utc(time(NULL)));
}
