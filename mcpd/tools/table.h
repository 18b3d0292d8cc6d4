/*
 * Rows as JSON, exact and within a budget.  Whatever is cut leaves a warning.
 * A table borrows its buf and columns, and is done with at table_end().
 */
#ifndef TOOLS_TABLE_H
#define TOOLS_TABLE_H

#include "sql/conn.h"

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

struct table {
	struct buf *out;
	const struct column *columns;
	size_t count;
	uint64_t max_rows;
	size_t max_len; /* that out may have once the table has ended */
	size_t reserve; /* of that, to keep for a cursor */
	uint64_t rows;	/* kept so far */
	bool truncated;
	struct warnings warnings;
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

/* next_cursor may be NULL. */
void table_end(struct table *, const char *next_cursor);

#endif
