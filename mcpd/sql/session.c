/* A connection's session: pinned when it opens, and again after a reset. */
#include <inttypes.h>
#include <mysqld_error.h>

#include "sql/client.h"

/*
 * What a reset may leave unlike a new session's.  It keeps the schema and the
 * role, and loses a time zone that init_connect has set.
 */
#define IDENTITY "CONCAT_WS(0x00, DATABASE(), CURRENT_ROLE(), @@time_zone)"

/*
 * Pins whatever a server's own settings could turn into a wrong answer: where a
 * string ends, a stale snapshot, rows or text cut without an error.  Only
 * ONLY_FULL_GROUP_BY is left as the server has it, since its views rely on it.
 */
static void
write_session(struct conn *conn, bool writer, unsigned seconds)
{
	const char *transaction = conn->mariadb ? "tx" : "transaction";
	const char *mode = "STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,"
			   "NO_ENGINE_SUBSTITUTION";
	const char *dates = writer ? ",NO_ZERO_DATE,NO_ZERO_IN_DATE" : "";
	struct buf *sql = &conn->session;

	buf_printf(sql,
	    "NAMES utf8mb4, sql_mode = IF(FIND_IN_SET("
	    "'ONLY_FULL_GROUP_BY', @@global.sql_mode), "
	    "'ONLY_FULL_GROUP_BY,%s%s', '%s%s'), "
	    "autocommit = 1, completion_type = 0, sql_auto_is_null = 0, "
	    "sql_quote_show_create = 1, group_concat_max_len = 4194304, "
	    "%s = 100000, SESSION %s_isolation = 'REPEATABLE-READ'",
	    mode, dates, mode, dates,
	    conn->mariadb ? "max_recursive_iterations" :
			    "cte_max_recursion_depth",
	    transaction);
	if (!writer)
		buf_printf(sql, ", SESSION %s_read_only = 1", transaction);
	if (seconds == 0)
		return;
	buf_printf(sql,
	    conn->mariadb ? ", max_statement_time = %u" :
			    ", max_execution_time = %u000",
	    seconds);
	buf_printf(sql,
	    ", lock_wait_timeout = %u, innodb_lock_wait_timeout = %u", seconds,
	    seconds);
}

/*
 * Makes the pinning fail from now on if the identity has changed.  The setting
 * is 0 already and cannot be 2, so this costs no round trip of its own.
 */
static int
pin_identity(struct conn *conn)
{
	struct rows *rows = conn_query(conn, SPAN("SELECT " IDENTITY));
	int more;

	if (rows == NULL)
		return -1;
	buf_adds(&conn->session, "sql_auto_is_null = IF(" IDENTITY " = x'");
	while ((more = rows_next(rows)) == 1)
		buf_add_hex(&conn->session, rows->cells[0]);
	buf_adds(&conn->session, "', 0, 2), ");
	rows_close(rows);
	return more;
}

/* Sets the row limit, in one statement with any other settings. */
static int
set_row_limit(struct conn *conn, const char *others, uint64_t rows)
{
	struct buf sql = { 0 };
	int status;

	buf_printf(&sql, "SET %ssql_select_limit = %" PRIu64, others, rows);
	if ((status = conn_run(conn, buf_str(&sql))) == 0)
		conn->row_limit = rows;
	buf_free(&sql);
	return status;
}

int
session_start(struct conn *conn, bool writer, unsigned seconds)
{
	write_session(conn, writer, seconds);
	buf_adds(&conn->session, ", ");
	if (set_row_limit(conn, buf_str(&conn->session), UINT64_MAX) == -1)
		return -1;
	return pin_identity(conn);
}

int
conn_limit_rows(struct conn *conn, uint64_t rows)
{
	return rows == conn->row_limit ? 0 : set_row_limit(conn, "", rows);
}

int
conn_reset(struct conn *conn)
{
	if (conn_begin_statement(conn) == -1)
		return -1;
	if (mysql_reset_connection(conn->mysql) != 0)
		return conn_fail_client(conn);
	prepared_forget_all(conn);
	if (set_row_limit(conn, buf_str(&conn->session), conn->row_limit) == 0)
		return 0;
	conn->broken = true;
	if (conn->error.number != ER_WRONG_VALUE_FOR_VAR)
		return -1;
	return conn_fail(conn, CR_UNKNOWN_ERROR,
	    "The session has changed its schema or role, or its time zone");
}
