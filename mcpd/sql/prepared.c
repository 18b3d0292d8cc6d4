#include <stdlib.h>
#include <string.h>

#include "sql/client.h"

#define CACHE_STATEMENTS 128

/* Longer SQL comes from a long list, and is seldom seen twice. */
#define CACHE_SQL_BYTES 16384

/*
 * The libraries print a number to fit its buffer, so each starts with room for
 * the longest: a DOUBLE with 309 digits before the point and 30 after.
 */
#define SLOT_BYTES 384

/* The packet that ends a result: 0xfe, then the warnings in two bytes. */
#define END_PACKET_WARNINGS 1

struct prepared {
	TAILQ_ENTRY(prepared) entry;
	MYSQL_STMT *stmt;
	struct buf sql;
	bool keep;
};

struct result_slot {
	char *data;
	unsigned long size;
	unsigned long length;
	client_bool is_null;
};

/* Connector/C leaves the error of a failed fetch on the connection alone. */
static int
statement_failed(struct conn *conn, MYSQL_STMT *stmt)
{
	if (mysql_stmt_errno(stmt) == 0)
		return conn_fail_client(conn);
	return conn_fail(conn, mysql_stmt_errno(stmt), mysql_stmt_error(stmt));
}

static void
forget(struct statement_cache *cache, struct prepared *prepared)
{
	TAILQ_REMOVE(&cache->by_use, prepared, entry);
	map_remove(&cache->by_sql, buf_span(&prepared->sql));
	mysql_stmt_close(prepared->stmt);
	buf_free(&prepared->sql);
	free(prepared);
}

void
prepared_forget_all(struct conn *conn)
{
	struct statement_cache *cache = &conn->cache;
	struct prepared *prepared, *next;

	TAILQ_FOREACH_SAFE(prepared, &cache->by_use, entry, next)
		forget(cache, prepared);
	for (size_t i = 0; i < cache->slot_count; i++)
		free(cache->slots[i].data);
	free(cache->slots);
	free(cache->binds);
	cache->slots = NULL;
	cache->binds = NULL;
	cache->slot_count = 0;
}

void
prepared_release(struct conn *conn)
{
	/* On a broken connection, closing it could wait for rows for ever. */
	if (!conn->prepared->keep && !conn->broken)
		forget(&conn->cache, conn->prepared);
	conn->prepared = NULL;
}

static struct prepared *
prepare(struct conn *conn, struct span sql)
{
	struct statement_cache *cache = &conn->cache;
	struct prepared *prepared;
	MYSQL_STMT *stmt;

	if (cache->by_sql.count == CACHE_STATEMENTS)
		forget(cache, TAILQ_LAST(&cache->by_use, prepared_list));
	stmt = xcheck(mysql_stmt_init(conn->mysql));
	if (mysql_stmt_prepare(stmt, sql.p, sql.len) != 0) {
		statement_failed(conn, stmt);
		mysql_stmt_close(stmt);
		return NULL;
	}
	prepared = xcalloc(1, sizeof(*prepared));
	prepared->stmt = stmt;
	prepared->keep = sql.len <= CACHE_SQL_BYTES;
	buf_add_span(&prepared->sql, sql);
	map_put(&cache->by_sql, sql, prepared);
	TAILQ_INSERT_HEAD(&cache->by_use, prepared, entry);
	return prepared;
}

/* Makes the statement the connection's open one. */
static MYSQL_STMT *
take(struct conn *conn, struct span sql)
{
	struct statement_cache *cache = &conn->cache;
	struct prepared *prepared;

	if (conn_begin_statement(conn) == -1)
		return NULL;
	if ((prepared = map_get(&cache->by_sql, sql)) != NULL) {
		TAILQ_REMOVE(&cache->by_use, prepared, entry);
		TAILQ_INSERT_HEAD(&cache->by_use, prepared, entry);
	} else if ((prepared = prepare(conn, sql)) == NULL)
		return NULL;
	conn->prepared = prepared;
	return prepared->stmt;
}

struct rows *
conn_prepare(struct conn *conn, struct span sql)
{
	MYSQL_STMT *stmt = take(conn, sql);
	struct rows *rows;

	if (stmt == NULL)
		return NULL;
	rows = rows_open(conn, stmt->fields, mysql_stmt_field_count(stmt));
	conn->more_rows = false;
	return rows;
}

/* The libraries only read a parameter, but do not say so in its type. */
static void *
unconst(const void *p)
{
	union {
		const void *in;
		void *out;
	} cast = { p };

	return cast.out;
}

static MYSQL_BIND
bind_text(enum enum_field_types type, struct span text)
{
	return (MYSQL_BIND){ .buffer_type = type,
		.buffer = unconst(text.p != NULL ? text.p : ""),
		.buffer_length = text.len };
}

static MYSQL_BIND
bind_value(const struct value *value)
{
	switch (value->kind) {
	case VALUE_INT:
		return (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_LONGLONG,
			.buffer = unconst(&value->i) };
	case VALUE_UINT:
		return (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_LONGLONG,
			.buffer = unconst(&value->u),
			.is_unsigned = true };
	case VALUE_DECIMAL:
		return bind_text(MYSQL_TYPE_NEWDECIMAL, value->text);
	case VALUE_TEXT:
		return bind_text(MYSQL_TYPE_STRING, value->text);
	case VALUE_BINARY:
		return bind_text(MYSQL_TYPE_BLOB, value->text);
	default:
		return (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_NULL };
	}
}

static int
bind_values(struct conn *conn, MYSQL_STMT *stmt, const struct value *values,
    size_t count)
{
	MYSQL_BIND *binds;
	bool failed;

	if (mysql_stmt_param_count(stmt) != count)
		return conn_fail(conn, CR_PARAMS_NOT_BOUND,
		    "The statement's placeholders do not match its values");
	if (count == 0)
		return 0;
	binds = xreallocarray(NULL, count, sizeof(*binds));
	for (size_t i = 0; i < count; i++)
		binds[i] = bind_value(&values[i]);
#ifdef CONNECTOR_C
	failed = mysql_stmt_bind_param(stmt, binds);
#else
	failed =
	    mysql_stmt_bind_named_param(stmt, binds, (unsigned)count, NULL);
#endif
	free(binds);
	return failed ? statement_failed(conn, stmt) : 0;
}

static void
grow_slot(struct result_slot *slot, unsigned long size)
{
	slot->data = xreallocarray(slot->data, size, 1);
	slot->size = size;
}

/* Every column is fetched as text, which the library prints as MySQL would. */
static int
bind_slots(struct conn *conn, size_t count)
{
	struct statement_cache *cache = &conn->cache;
	MYSQL_STMT *stmt = conn->prepared->stmt;

	if (count > cache->slot_count) {
		cache->slots =
		    xreallocarray(cache->slots, count, sizeof(*cache->slots));
		cache->binds =
		    xreallocarray(cache->binds, count, sizeof(*cache->binds));
		for (size_t i = cache->slot_count; i < count; i++) {
			cache->slots[i] = (struct result_slot){ 0 };
			grow_slot(&cache->slots[i], SLOT_BYTES);
		}
		cache->slot_count = count;
	}
	for (size_t i = 0; i < count; i++) {
		struct result_slot *slot = &cache->slots[i];

		cache->binds[i] =
		    (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_STRING,
			    .buffer = slot->data,
			    .buffer_length = slot->size,
			    .length = &slot->length,
			    .is_null = &slot->is_null };
	}
	if (mysql_stmt_bind_result(stmt, cache->binds))
		return statement_failed(conn, stmt);
	return 0;
}

/*
 * After ALTER TABLE the server prepares a statement anew, but the libraries
 * keep its old names: "SELECT *" would show values under the wrong ones.
 */
static bool
names_changed(const MYSQL_STMT *stmt, const MYSQL_FIELD *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(stmt->fields[i].name, fields[i].name) != 0)
			return true;
	return false;
}

struct rows *
conn_execute(
    struct conn *conn, struct span sql, const struct value *values, size_t n)
{
	MYSQL_STMT *stmt = take(conn, sql);
	const MYSQL_FIELD *fields;
	size_t count;

	if (stmt == NULL || bind_values(conn, stmt, values, n) == -1)
		return NULL;
	if (mysql_stmt_execute(stmt) != 0) {
		statement_failed(conn, stmt);
		return NULL;
	}
	count = mysql_stmt_field_count(stmt);
	fields =
	    conn->mysql->fields != NULL ? conn->mysql->fields : stmt->fields;
	if (names_changed(stmt, fields, count))
		conn->prepared->keep = false;
	if (count > 0 && bind_slots(conn, count) == -1)
		return NULL;
	return rows_open(conn, fields, count);
}

static int
fetch_long_cells(struct conn *conn)
{
	struct statement_cache *cache = &conn->cache;
	MYSQL_STMT *stmt = conn->prepared->stmt;

	for (unsigned i = 0; i < conn->rows.count; i++) {
		struct result_slot *slot = &cache->slots[i];
		MYSQL_BIND bind = cache->binds[i];

		if (slot->is_null || slot->length <= slot->size)
			continue;
		grow_slot(slot, slot->length + slot->length / 8);
		bind.buffer = slot->data;
		bind.buffer_length = slot->size;
		if (mysql_stmt_fetch_column(stmt, &bind, i, 0) != 0)
			return statement_failed(conn, stmt);
	}
	return bind_slots(conn, conn->rows.count);
}

static unsigned
count_warnings(MYSQL *mysql)
{
#ifdef CONNECTOR_C
	/* It does not read the last packet, and asking would cost a round trip.
	 */
	const unsigned char *count = mysql->net.read_pos + END_PACKET_WARNINGS;

	return count[0] | (unsigned)count[1] << 8;
#else
	return mysql_warning_count(mysql);
#endif
}

int
prepared_next(struct conn *conn)
{
	MYSQL_STMT *stmt = conn->prepared->stmt;

	switch (mysql_stmt_fetch(stmt)) {
	case 0:
		break;
	case MYSQL_DATA_TRUNCATED:
		if (fetch_long_cells(conn) == -1)
			return -1;
		break;
	case MYSQL_NO_DATA:
		conn->warning_count = count_warnings(conn->mysql);
		return 0;
	default:
		return statement_failed(conn, stmt);
	}
	for (size_t i = 0; i < conn->rows.count; i++) {
		const struct result_slot *slot = &conn->cache.slots[i];

		conn->cells[i] = slot->is_null ?
		    (struct span){ NULL, 0 } :
		    (struct span){ slot->data, slot->length };
	}
	return 1;
}
