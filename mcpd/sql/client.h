/*
 * The inside of a connection, shared by the files that call the client library:
 * conn.c (the session), rows.c (results) and prepared.c (statements).
 */
#ifndef SQL_CLIENT_H
#define SQL_CLIENT_H

#include <errmsg.h>
#include <mysql.h>
#include <stdatomic.h>

#include "sql/conn.h"

#ifdef MARIADB_PACKAGE_VERSION_ID
#define CONNECTOR_C
typedef my_bool client_bool;
#else
typedef bool client_bool;
#endif

struct prepared;
struct result_slot;

/* The prepared statements of a connection, and where their rows land. */
struct statement_cache {
	TAILQ_HEAD(prepared_list, prepared) by_use; /* the latest first */
	struct map by_sql;
	MYSQL_BIND *binds;
	struct result_slot *slots;
	size_t slot_count;
};

struct conn {
	struct rows rows; /* first, so that it leads back to its connection */
	MYSQL *mysql;
	int socket; /* our own duplicate: the library closes its at any time */
	uint64_t id;
	bool mariadb;
	struct buf session;  /* the SQL that pins it */
	struct buf identity; /* its schema and role when it was new */
	struct sql_error error;

	atomic_bool abandoned;
	bool broken;
	bool left_running;
	bool bloated; /* the library keeps a buffer the size of a huge row */

	/* The open result comes from one of these two. */
	MYSQL_RES *result;
	struct prepared *prepared;
	bool more_rows;
	unsigned warning_count;
	bool warnings_unread; /* the result ended before they were counted */
	struct column *columns;
	struct span *cells;
	size_t capacity; /* of both */

	struct statement_cache cache;
};

/* conn.c.  The two that record an error return -1. */
int conn_fail(struct conn *, unsigned number, const char *message);
int conn_fail_client(struct conn *);
int conn_begin_statement(struct conn *) MUST_CHECK;

/* column.c */
struct column column_describe(const MYSQL_FIELD *);

/* rows.c */
struct rows *rows_open(struct conn *, const MYSQL_FIELD *, size_t count);

/* prepared.c */
int prepared_next(struct conn *) MUST_CHECK;
void prepared_release(struct conn *);
void prepared_forget_all(struct conn *);

#endif
