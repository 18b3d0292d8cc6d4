/*
 * The floor under every server: one prepared statement, run and fetched in a
 * loop on each of several connections.  Prints the runs a second.
 */
#include <err.h>
#include <mysql.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"

#define THREADS_MAX 64
#define COLUMNS_MAX 16

static unsigned port;
static const char *password, *sql;
static int64_t deadline;

static long long
number(const char *text, long long max)
{
	const char *problem;
	long long n = strtonum(text, 1, max, &problem);

	if (problem != NULL)
		errx(1, "%s is %s", text, problem);
	return n;
}

static void *
work(void *arg)
{
	MYSQL *mysql = xcheck(mysql_init(NULL));
	char cells[COLUMNS_MAX][256];
	long long id = 1, *runs = arg;
	MYSQL_BIND in = { .buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &id };
	MYSQL_BIND out[COLUMNS_MAX];
	MYSQL_STMT *stmt;
	int fetched;

	for (size_t i = 0; i < COLUMNS_MAX; i++)
		out[i] = (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_STRING,
			.buffer = cells[i],
			.buffer_length = sizeof(cells[i]) };
	if (mysql_real_connect(mysql, "127.0.0.1", "bench", password, "films",
		port, NULL, 0) == NULL)
		errx(1, "%s", mysql_error(mysql));
	stmt = xcheck(mysql_stmt_init(mysql));
	if (mysql_stmt_prepare(stmt, sql, strlen(sql)) != 0 ||
	    mysql_stmt_bind_param(stmt, &in) ||
	    mysql_stmt_bind_result(stmt, out))
		errx(1, "%s", mysql_stmt_error(stmt));
	for (; now_us() < deadline; ++*runs) {
		id = 1 + *runs % 900;
		if (mysql_stmt_execute(stmt) != 0)
			errx(1, "%s", mysql_stmt_error(stmt));
		while ((fetched = mysql_stmt_fetch(stmt)) == 0)
			continue;
		if (fetched != MYSQL_NO_DATA)
			errx(1, "fetch: %s", mysql_error(mysql));
	}
	mysql_stmt_close(stmt);
	mysql_close(mysql);
	return NULL;
}

int
main(int argc, char *argv[])
{
	pthread_t threads[THREADS_MAX];
	long long runs[THREADS_MAX] = { 0 }, total = 0, count, seconds;

	if (argc != 6)
		errx(1, "usage: bare port password sql connections seconds");
	port = (unsigned)number(argv[1], UINT16_MAX);
	password = argv[2];
	sql = argv[3];
	count = number(argv[4], THREADS_MAX);
	seconds = number(argv[5], 600);
	if (mysql_library_init(0, NULL, NULL) != 0)
		errx(1, "mysql_library_init");
	deadline = now_us() + seconds * USEC_PER_SEC;
	for (long long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, &runs[i]) != 0)
			errx(1, "pthread_create");
	for (long long i = 0; i < count; i++) {
		if (pthread_join(threads[i], NULL) != 0)
			errx(1, "pthread_join");
		total += runs[i];
	}
	printf("%lld\n", total / seconds);
	return 0;
}
