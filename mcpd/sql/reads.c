/*
 * A filter holds for a table when it is one of the terms that AND joins in the
 * WHERE of the block that names the table, or in the ON of a join that drops
 * that table's rows when it fails.  Every filter rejects NULL, so an outer join
 * cannot bring such a row back.
 */
#include <string.h>
#include <strings.h>

#include "lib/utf8.h"
#include "sql/condition.h"
#include "sql/reads.h"

#define SET_WORDS "UNION EXCEPT INTERSECT"
#define HINT_WORDS "USE FORCE IGNORE"
#define JOIN_WORDS "JOIN STRAIGHT_JOIN INNER CROSS LEFT RIGHT NATURAL"

/* Both servers reserve these, so none can be a name within a condition. */
#define CLAUSE_WORDS "WHERE GROUP HAVING ORDER LIMIT FETCH LOCK INTO " SET_WORDS

/* A table of one block.  Subqueries' tables are not on its list. */
struct source {
	struct source *previous;
	struct table_read *read;
};

/* The sources from last back to, but not including, stop. */
struct range {
	struct source *last;
	struct source *stop;
};

/* A name that a join makes one column of both its sides. */
struct merged {
	struct merged *next;
	const char *column; /* NULL for any, as by NATURAL */
};

struct block {
	struct source *last;
	struct merged *merged;
};

struct walk {
	struct arena *arena;
	const struct tokens *tokens;
	struct reads reads;
	struct table_read **tail;
};

static void walk_any(struct walk *, struct stretch);
static void walk_tables(struct walk *, struct stretch *, struct block *);

static void
lose(struct walk *w, struct stretch *s)
{
	struct sql_token token = tokens_peek(w->tokens, *s, 0);

	if (w->reads.lost == NULL)
		w->reads.lost = token.kind == SQL_END ?
		    "a clause that ends early" :
		    arena_printf(w->arena, "\"%.*s\" in that place",
			SPAN_ARG(token.text));
	s->at = s->end;
}

static struct stretch
after(struct stretch s, size_t count)
{
	s.at += count;
	return s;
}

/* Takes one token, or a parenthesis with whatever it reads. */
static void
step(struct walk *w, struct stretch *s)
{
	walk_any(w, tokens_skip(w->tokens, s));
}

static bool
at_clause(const struct walk *w, struct stretch s)
{
	const struct tokens *t = w->tokens;

	return s.at == s.end || tokens_at(t, s, CLAUSE_WORDS) ||
	    (tokens_at(t, s, "FOR") &&
		tokens_at(t, after(s, 1), "UPDATE SHARE")) ||
	    (tokens_at(t, s, "WINDOW") && tokens_at(t, after(s, 2), "AS")) ||
	    (tokens_at(t, s, "ON") && tokens_at(t, after(s, 1), "DUPLICATE") &&
		tokens_at(t, after(s, 2), "KEY"));
}

/* LEFT() and RIGHT() are functions. */
static bool
at_join(const struct walk *w, struct stretch s)
{
	return tokens_at(w->tokens, s, JOIN_WORDS) &&
	    !(tokens_at(w->tokens, s, "LEFT RIGHT") &&
		tokens_at_symbol(w->tokens, after(s, 1), '('));
}

static bool
at_tables_end(const struct walk *w, struct stretch s)
{
	return at_clause(w, s) || tokens_at(w->tokens, s, "SET");
}

/* Whether the stretch ends a table, or the condition of its join. */
static bool
at_table_end(const struct walk *w, struct stretch s)
{
	return at_tables_end(w, s) || at_join(w, s) ||
	    tokens_at(w->tokens, s, "ON USING") ||
	    tokens_at_symbol(w->tokens, s, ',');
}

/* Takes up to three names with dots between, and gives how many. */
static size_t
take_path(struct walk *w, struct stretch *s, const char *names[static 3])
{
	size_t count = 0;

	do {
		if (count == 3 ||
		    (names[count++] = tokens_name(w->tokens, s, w->arena)) ==
			NULL)
			return 0;
	} while (tokens_accept_symbol(w->tokens, s, '.'));
	return count;
}

/* Aliases are told apart by case on most servers. */
static bool
may_mean(const struct table_read *read, const char *const *path, size_t count)
{
	if (count == 3 &&
	    (read->schema == NULL || strcmp(read->schema, path[0]) != 0))
		return false;
	return count == 1 || strcmp(read->alias, path[count - 2]) == 0;
}

static bool
is_ascii(const char *name)
{
	return utf8_length(span_of(name)) == strlen(name);
}

static void
note_merged(struct walk *w, struct block *block, const char *column)
{
	struct merged *merged = ARENA_NEW(w->arena, struct merged);

	*merged = (struct merged){ block->merged, column };
	block->merged = merged;
}

/* The servers fold more than ASCII, so any other name may be the same. */
static bool
is_merged(const struct block *block, const char *column)
{
	for (const struct merged *m = block->merged; m != NULL; m = m->next)
		if (m->column == NULL || strcasecmp(m->column, column) == 0 ||
		    !is_ascii(m->column) || !is_ascii(column))
			return true;
	return false;
}

/* What a condition's terms hold for. */
struct target {
	struct walk *walk;
	struct range range;
	const struct block *block;
	bool in_where;
};

/* Notes a term if it is exactly :name(column). */
static void
note_filter(struct stretch s, const void *arg)
{
	const struct target *target = arg;
	struct walk *w = target->walk;
	struct filter filter = { .at = tokens_peek(w->tokens, s, 0).text.p,
		.in_where = target->in_where };
	struct stretch inside;
	const char *path[3];
	size_t count;

	if (!tokens_accept_symbol(w->tokens, &s, ':') ||
	    (filter.name = tokens_name(w->tokens, &s, w->arena)) == NULL)
		return;
	inside = tokens_skip(w->tokens, &s);
	count = take_path(w, &inside, path);
	if (count == 0 || inside.at != inside.end || s.at != s.end ||
	    (count == 1 && is_merged(target->block, path[0])))
		return;
	filter.column = path[count - 1];
	for (struct source *source = target->range.last;
	     source != target->range.stop; source = source->previous) {
		if (!may_mean(source->read, path, count))
			continue;
		filter.next = source->read->filters;
		source->read->filters = ARENA_NEW(w->arena, struct filter);
		*source->read->filters = filter;
	}
}

static void
walk_condition(struct walk *w, struct stretch *s, const struct target *target)
{
	struct stretch condition = *s;

	while (target->in_where ? !at_clause(w, *s) : !at_table_end(w, *s))
		step(w, s);
	condition.end = s->at;
	condition_each_term(w->tokens, condition, note_filter, target);
}

static struct table_read *
take_table(struct walk *w, struct stretch *s)
{
	struct table_read *read = ARENA_NEW(w->arena, struct table_read);
	const char *path[3];
	size_t count = take_path(w, s, path);

	if (count == 0 || count == 3) {
		lose(w, s);
		read->table = read->alias = "";
		return read;
	}
	read->schema = count == 2 ? path[0] : NULL;
	read->table = read->alias = path[count - 1];
	*w->tail = read;
	w->tail = &read->next;
	return read;
}

/* Tells (SELECT 1) and ((SELECT 1) UNION ...) from ((SELECT 1) d JOIN t). */
static bool
is_query(const struct tokens *t, struct stretch s)
{
	if (!tokens_at_symbol(t, s, '('))
		return tokens_at(t, s, SQL_QUERY_WORDS);
	return is_query(t, tokens_skip(t, &s)) &&
	    (s.at == s.end || tokens_at(t, s, "ORDER LIMIT " SET_WORDS));
}

static const char *
take_alias(struct walk *w, struct stretch *s)
{
	if (!tokens_accept(w->tokens, s, "AS") &&
	    (at_table_end(w, *s) ||
		tokens_at(w->tokens, *s, HINT_WORDS " FOR")))
		return NULL;
	return tokens_name(w->tokens, s, w->arena);
}

static void
skip_index_hints(struct walk *w, struct stretch *s)
{
	while (tokens_accept(w->tokens, s, HINT_WORDS)) {
		while (tokens_accept(w->tokens, s,
		    "INDEX KEY FOR JOIN ORDER GROUP BY"))
			continue;
		if (!tokens_at_symbol(w->tokens, *s, '('))
			lose(w, s);
		step(w, s);
	}
}

static void
walk_named_table(struct walk *w, struct stretch *s, struct block *block)
{
	struct source *source = ARENA_NEW(w->arena, struct source);
	const char *alias;

	*source = (struct source){ block->last, take_table(w, s) };
	block->last = source;
	if (tokens_accept(w->tokens, s, "PARTITION"))
		step(w, s);
	if ((alias = take_alias(w, s)) != NULL)
		source->read->alias = alias;
	source->read->hinted = tokens_at(w->tokens, *s, HINT_WORDS);
	skip_index_hints(w, s);
}

/* One operand of a join. */
static void
walk_table(struct walk *w, struct stretch *s, struct block *block)
{
	const struct tokens *t = w->tokens;
	struct stretch inside;
	bool made = tokens_at(t, *s, "LATERAL JSON_TABLE") &&
	    tokens_at_symbol(t, after(*s, 1), '(');

	s->at += made;
	if (!tokens_at_symbol(t, *s, '(')) {
		if (!tokens_accept(t, s, "DUAL"))
			walk_named_table(w, s, block);
		return;
	}
	inside = tokens_skip(t, s);
	if (made || is_query(t, inside)) {
		walk_any(w, inside);
		if (take_alias(w, s) != NULL && tokens_at_symbol(t, *s, '('))
			step(w, s);
		return;
	}
	walk_tables(w, &inside, block);
	if (inside.at != inside.end)
		lose(w, &inside);
}

/* A join of what was read since "first" with the next table. */
static void
walk_join(struct walk *w, struct stretch *s, struct block *block,
    struct source *first)
{
	const struct tokens *t = w->tokens;
	struct source *middle = block->last;
	struct target target = { .walk = w, .block = block };
	bool left, right;

	if (tokens_accept(t, s, "NATURAL"))
		note_merged(w, block, NULL);
	left = tokens_accept(t, s, "LEFT");
	right = tokens_accept(t, s, "RIGHT");
	tokens_accept(t, s, "INNER CROSS OUTER");
	if (!tokens_accept(t, s, "JOIN STRAIGHT_JOIN"))
		lose(w, s);
	walk_table(w, s, block);
	if (tokens_accept(t, s, "USING")) {
		struct stretch names = tokens_skip(t, s);

		do
			note_merged(w, block, tokens_name(t, &names, w->arena));
		while (tokens_accept_symbol(t, &names, ','));
	} else if (!at_clause(w, *s) && tokens_accept(t, s, "ON")) {
		/* An outer join keeps one side's rows whatever ON says. */
		target.range.last = right ? middle : block->last;
		target.range.stop = left ? middle : first;
		walk_condition(w, s, &target);
	}
}

static void
walk_tables(struct walk *w, struct stretch *s, struct block *block)
{
	do {
		struct source *first = block->last;

		walk_table(w, s, block);
		while (at_join(w, *s))
			walk_join(w, s, block, first);
	} while (tokens_accept_symbol(w->tokens, s, ','));
	if (!at_tables_end(w, *s))
		lose(w, s);
}

/* From a block's first table to the end of its WHERE. */
static void
walk_block(struct walk *w, struct stretch *s)
{
	struct block block = { 0 };
	struct target target = { .walk = w, .block = &block, .in_where = true };

	walk_tables(w, s, &block);
	if (tokens_accept(w->tokens, s, "SET"))
		while (!at_clause(w, *s))
			step(w, s);
	target.range.last = block.last;
	if (tokens_accept(w->tokens, s, "WHERE"))
		walk_condition(w, s, &target);
}

/* Finds the blocks in any text.  EXTRACT(DAY FROM d) is in none. */
static void
walk_any(struct walk *w, struct stretch s)
{
	bool selecting = false;

	while (s.at < s.end) {
		if (tokens_accept(w->tokens, &s, "SELECT"))
			selecting = true;
		else if (selecting && tokens_accept(w->tokens, &s, "FROM"))
			walk_block(w, &s);
		else if (tokens_accept(w->tokens, &s, "TABLE"))
			take_table(w, &s);
		else
			step(w, &s);
	}
}

static void
walk_insert(struct walk *w, struct stretch *s, bool replaces)
{
	const struct tokens *t = w->tokens;

	tokens_accept(t, s, "INTO");
	for (struct stretch rest = *s; rest.at < rest.end; rest.at++)
		replaces |= tokens_at(t, rest, "UPDATE") &&
		    !tokens_at(t, (struct stretch){ rest.at - 1, rest.end },
			"FOR");
	take_table(w, s)->use = replaces ? TABLE_OVERWRITTEN : TABLE_ADDED_TO;
}

/* Takes the start of a statement, where a write names its tables. */
static void
walk_verb(struct walk *w, struct stretch *s)
{
	const struct tokens *t = w->tokens;
	struct stretch verb;

	if (tokens_at(t, *s, "WITH"))
		while (s->at < s->end &&
		    !tokens_at(t, *s, "SELECT TABLE UPDATE DELETE " SET_WORDS))
			step(w, s);
	verb = *s;
	if (!tokens_accept(t, s, "INSERT REPLACE UPDATE DELETE")) {
		if (s->at < s->end && !tokens_at_symbol(t, *s, '(') &&
		    !tokens_at(t, *s, SQL_QUERY_WORDS " " SET_WORDS))
			lose(w, s);
		return;
	}
	while (tokens_accept(t, s, "LOW_PRIORITY HIGH_PRIORITY DELAYED IGNORE"))
		continue;
	if (tokens_at(t, verb, "INSERT REPLACE")) {
		walk_insert(w, s, tokens_at(t, verb, "REPLACE"));
		return;
	}
	/* What DELETE names before FROM, it names again after. */
	if (tokens_at(t, verb, "DELETE"))
		while (s->at < s->end && !tokens_accept(t, s, "FROM"))
			step(w, s);
	walk_block(w, s);
}

static void
note_shadow(struct walk *w, const char *name)
{
	for (struct table_read *read = w->reads.tables; read != NULL;
	     read = read->next)
		read->shadowed |=
		    read->schema == NULL && strcasecmp(read->table, name) == 0;
}

/*
 * Finds "name [(columns)] AS (", and calls.  A server prints a view with each
 * stored function's name quoted, and no other's.  In "(...) `d` (columns)" the
 * name is a derived table's.
 */
static void
note_names(struct walk *w)
{
	const struct tokens *t = w->tokens;

	for (size_t i = 0; i < t->count; i++) {
		struct stretch s = { i, t->count };
		const char *name = tokens_name(t, &s, w->arena);
		bool called = tokens_at_symbol(t, s, '(');

		if (name == NULL)
			continue;
		if (called)
			tokens_skip(t, &s);
		if (tokens_accept(t, &s, "AS") && tokens_at_symbol(t, s, '('))
			note_shadow(w, name);
		else if (called && t->list[i].kind == SQL_QUOTED_NAME &&
		    (i == 0 || !sql_is_symbol(t->list[i - 1], ')')))
			w->reads.function = name;
	}
}

struct reads
sql_reads(struct arena *arena, struct span sql)
{
	struct tokens tokens;
	struct walk w = { .arena = arena, .tokens = &tokens };
	struct stretch s = { 0 };

	w.tail = &w.reads.tables;
	if ((w.reads.lost = tokens_read(&tokens, arena, sql)) != NULL)
		return w.reads;
	s.end = tokens.count;
	walk_verb(&w, &s);
	walk_any(&w, s);
	note_names(&w);
	return w.reads;
}
