/*
 * Rows as JSON, exact and within a budget.  Whatever is cut leaves a warning.
 * A table borrows its buf and columns, and is done with at table_end().
 */
#ifndef TOOLS_TABLE_H
#define TOOLS_TABLE_H

#include "sql/conn.h"

/* The least room that a table can keep to, besides any reserve. */
#define TABLE_ROOM_MIN 640

/* Strings for a "warnings" array, without repeats and bounded.  Zero it. */
struct warnings {
	char json[1536];
	size_t len;
	unsigned dropped;
};

void warnings_add(struct warnings *, const char *, ...) PRINTF(2, 3);
void warnings_write(struct buf *, const struct warnings *); /* if any */

/* Adds MySQL's own, for the statement whose rows were just closed. */
int warnings_fetch(struct warnings *, struct conn *) MUST_CHECK;

/* One cell as a JSON value; false if it had to be cut to fit so many bytes. */
bool cell_write(
    struct buf *, const struct column *, struct span cell, size_t room);

enum table_cut {
	TABLE_WHOLE,
	TABLE_CUT_ROWS,
	TABLE_CUT_BYTES,
	TABLE_CUT_COLUMNS /* not even their names fit */
};

/* The caller may set reserve and extra after table_begin(). */
struct table {
	struct buf *out;
	const struct column *columns;
	size_t count;
	uint64_t max_rows;
	size_t max_len; /* that out may have once the table has ended */
	size_t reserve; /* of that, to keep for a cursor */
	size_t extra;	/* last columns, whose values the caller adds */
	uint64_t rows;	/* kept so far */
	bool truncated;
	struct warnings warnings;

	enum table_cut cut;
	size_t room; /* that there was at the start */
	size_t rows_start;
	size_t row_start;
};

/* Writes columns and types, and opens the rows. */
void table_begin(struct table *, struct buf *, const struct column *,
    size_t count, uint64_t max_rows, size_t max_len);

/*
 * Adds a row, or returns false with the table marked truncated: stop there.
 * Between table_row_open() and table_row_close() more values may be added.
 */
bool table_row(struct table *, const struct span *cells);
bool table_row_open(struct table *, const struct span *cells);
bool table_row_close(struct table *);

/* The length that out may reach by the end of a row. */
size_t table_row_limit(const struct table *);

/* next_cursor may be NULL. */
void table_end(struct table *, const char *next_cursor);

#endif
