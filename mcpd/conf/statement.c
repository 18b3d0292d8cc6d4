#include <stdlib.h>
#include <string.h>

#include "conf/statement.h"
#include "sql/lex.h"
#include "sql/outline.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* A statement being cut into parts. */
struct cutter {
	struct line *line;
	struct sql_lexer lexer;
	struct sql_token before[4]; /* the last tokens, nearest first */
	bool in_limit;
	bool in_pattern;
	const char *start; /* of the SQL that is in no part yet */
	const char *end;   /* of the last token */
	struct part *parts;
	size_t count;
};

static size_t
name_length(const char *p)
{
	return strspn(p, LETTERS) == 0 ? 0 : strspn(p, LETTERS "0123456789");
}

bool
statement_is_name(const char *name)
{
	return name[0] != '\0' && name[name_length(name)] == '\0';
}

bool
statement_is_identity(const char *name)
{
	return strcmp(name, "caller") == 0 || strcmp(name, "client") == 0;
}

static bool
is_listed(const char *const *names, struct span name)
{
	for (; names != NULL && *names != NULL; names++)
		if (span_is(name, *names))
			return true;
	return false;
}

static struct part *
add_part(struct cutter *c, enum part_kind kind, const char *end)
{
	struct part *part;

	/* The array doubles at each power of two. */
	if ((c->count & (c->count - 1)) == 0)
		c->parts =
		    xreallocarray(c->parts, c->count * 2 + 1, sizeof(*part));
	part = &c->parts[c->count++];
	*part =
	    (struct part){ .kind = kind, .text = span_between(c->start, end) };
	c->start = c->end = end;
	return part;
}

static void
resume_at(struct cutter *c, const char *p)
{
	c->lexer = sql_lexer(span_between(p, span_end(c->lexer.rest)));
}

static void
check_token(struct cutter *c, struct sql_token token)
{
	if (token.kind == SQL_BROKEN)
		line_error(c->line,
		    "the SQL has a string, name or comment that is not closed");
	else if (token.kind == SQL_LIVE_COMMENT &&
	    !span_starts(token.text, "/*+"))
		line_error(c->line,
		    "mcpd cannot check SQL inside a versioned comment; "
		    "write it outside the comment");
	else if (sql_is_symbol(token, '?'))
		line_error(c->line,
		    "the SQL has a stray ?; write a parameter as :name");
	else if (sql_is_symbol(token, ':') && token.text.p[1] == '=')
		line_error(c->line,
		    "the SQL has :=, and a variable would outlive the call; "
		    "use WITH, or = in a SET list");
}

/* Takes a predicate's "(column)", and gives what is inside. */
static const char *
read_column(struct cutter *c)
{
	const char *start = NULL, *end = NULL;
	unsigned depth = 1;

	for (sql_next(&c->lexer);; end = span_end(c->lexer.last.text)) {
		struct sql_token token = sql_next(&c->lexer);

		check_token(c, token);
		depth += sql_is_symbol(token, '(');
		depth -= sql_is_symbol(token, ')');
		if (depth == 0 && start != NULL)
			return arena_string(&c->line->conf->arena,
			    span_between(start, end));
		if (depth == 0 || token.kind == SQL_END ||
		    token.kind == SQL_BROKEN || sql_is_symbol(token, ':') ||
		    sql_is_symbol(token, ';'))
			break;
		if (start == NULL)
			start = token.text.p;
	}
	line_error(c->line,
	    "a predicate takes a column and no placeholder, as in :name(t.id)");
	return "";
}

static enum part_place
place_of_value(const struct cutter *c)
{
	struct sql_lexer ahead = c->lexer;
	struct sql_token next = sql_next(&ahead);

	if (c->in_limit)
		return PLACE_LIMIT;
	if (sql_is_keyword(c->before[1], "IN") &&
	    sql_is_symbol(c->before[0], '(') && sql_is_symbol(next, ')'))
		return PLACE_IN;
	if (!sql_is_keyword(next, "IS"))
		return PLACE_OTHER;
	if (sql_is_keyword(next = sql_next(&ahead), "NOT"))
		next = sql_next(&ahead);
	return sql_is_keyword(next, "NULL") ? PLACE_IS_NULL : PLACE_OTHER;
}

static bool
is_column(struct sql_token token)
{
	return token.kind == SQL_WORD || token.kind == SQL_QUOTED_NAME;
}

static bool
is_equated(const struct cutter *c, enum part_place place)
{
	static const char *const signs[] = { "=", "<>", "!=", "<=>", NULL };
	struct sql_lexer ahead = c->lexer;
	size_t n = 0;

	if (place == PLACE_IN)
		return is_column(c->before[sql_is_keyword(c->before[2], "NOT") ?
			3 :
			2]);
	if (sql_is_symbol(sql_next(&ahead), '='))
		return is_column(sql_next(&ahead)) &&
		    !sql_is_symbol(sql_next(&ahead), '(');
	while (n < 3 && c->before[n].kind == SQL_SYMBOL)
		n++;
	if (n == 0 || !is_column(c->before[n]))
		return false;
	return is_listed(signs,
	    span_between(c->before[n - 1].text.p, span_end(c->before[0].text)));
}

static void
read_placeholder(struct cutter *c, const char *colon)
{
	const char *end = colon + 1 + name_length(colon + 1), *column;
	struct part *part;

	if (*end == '.' && name_length(end + 1) > 0)
		end += 1 + name_length(end + 1);
	if (colon > c->start)
		add_part(c, PART_SQL, colon);
	resume_at(c, end);
	if (*end == '(') {
		column = read_column(c);
		part = add_part(c, PART_PREDICATE, c->lexer.rest.p);
		part->column = column;
	} else {
		part = add_part(c, PART_VALUE, end);
		part->place = place_of_value(c);
		part->equated = is_equated(c, part->place);
		part->pattern = c->in_pattern;
	}
	part->name =
	    arena_string(&c->line->conf->arena, span_between(colon + 1, end));
}

/* Notes what a placeholder that came after this token would be part of. */
static void
follow(struct cutter *c, struct sql_token token)
{
	bool comma = sql_is_symbol(token, ',');

	c->end = span_end(token.text);
	c->in_limit &= comma || token.kind == SQL_NUMBER ||
	    sql_is_keyword(token, "OFFSET");
	c->in_limit |= sql_is_keyword(token, "LIMIT");
	c->in_pattern &= comma || token.kind == SQL_STRING ||
	    sql_is_keyword(token, "CONCAT") || sql_is_symbol(token, '(');
	c->in_pattern |= sql_is_keyword(token, "LIKE");
}

static void
cut(struct cutter *c)
{
	struct sql_token token;

	while (!c->line->failed &&
	    (token = sql_next(&c->lexer)).kind != SQL_END) {
		check_token(c, token);
		if (sql_is_symbol(token, ';')) {
			if (sql_peek(&c->lexer).kind != SQL_END)
				line_error(c->line,
				    "the SQL holds several statements; "
				    "give each a sql line of its own");
		} else if (sql_is_symbol(token, ':') &&
		    name_length(token.text.p + 1) > 0) {
			read_placeholder(c, token.text.p);
		} else {
			follow(c, token);
		}
		memmove(&c->before[1], &c->before[0],
		    sizeof(c->before) - sizeof(c->before[0]));
		c->before[0] = token;
	}
	if (c->end > c->start)
		add_part(c, PART_SQL, c->end);
	if (c->count == 0)
		line_error(c->line, "the SQL is empty");
}

static enum statement_effect
effect_of(const struct outline *outline)
{
	static const char *const reads[] = { "SELECT", "TABLE", "VALUES",
		"SHOW", NULL };
	static const char *const alters[] = { "UPDATE", "DELETE", "REPLACE",
		NULL };

	if (sql_is_keyword(outline->verb, "INSERT"))
		return outline->upsert ? EFFECT_ALTERS : EFFECT_ADDS;
	if (sql_is_one_of(outline->verb, alters))
		return EFFECT_ALTERS;
	if (sql_is_one_of(outline->verb, reads) && !outline->into)
		return EFFECT_READS;
	return EFFECT_OTHER;
}

struct statement *
statement_new(struct line *line, const char *text)
{
	struct arena *arena = &line->conf->arena;
	struct statement *st = ARENA_NEW(arena, struct statement);
	char *sql = arena_string(arena, span_of(text));
	struct cutter c = { .line = line,
		.lexer = sql_lexer(span_of(sql)),
		.start = sql,
		.end = sql };
	struct outline outline;

	cut(&c);
	sql[c.end - sql] = '\0';
	st->where = line->where;
	st->sql = sql;
	st->count = c.count;
	st->parts = arena_alloc(arena, c.count, sizeof(*c.parts));
	for (size_t i = 0; i < c.count; i++)
		st->parts[i] = c.parts[i];
	free(c.parts);
	outline = sql_outline(span_of(sql));
	st->effect = effect_of(&outline);
	st->locks = outline.locks;
	TAILQ_INSERT_TAIL(&line->conf->statements, st, entry);
	return st;
}

struct statement *
line_statement(struct line *line)
{
	return statement_new(line, line_text(line, "SQL"));
}

void
statement_check_reads(struct conf *conf, const struct statement *st)
{
	if (st->effect == EFFECT_OTHER)
		conf_error(conf, st->where,
		    "this SQL must only read; use a SELECT, without INTO");
	else if (st->effect != EFFECT_READS || st->locks)
		conf_error(conf, st->where,
		    "this SQL %s rows, which only a tool marked \"write\" may",
		    st->effect == EFFECT_READS ? "locks" : "changes");
}

void
statement_check(struct conf *conf, const struct statement *st,
    const char *const *values)
{
	struct buf known = { 0 };

	statement_check_reads(conf, st);
	for (size_t i = 0; values != NULL && values[i] != NULL; i++)
		buf_printf(&known, ":%s, ", values[i]);
	for (size_t i = 0; i < st->count; i++) {
		const struct part *part = &st->parts[i];

		if (part->kind == PART_VALUE &&
		    !statement_is_identity(part->name) &&
		    !is_listed(values, span_of(part->name)))
			conf_error(conf, st->where,
			    "unknown parameter :%s; this SQL may use "
			    "%s:caller and :client",
			    part->name, buf_str(&known));
	}
	buf_free(&known);
}

void
statement_add_label(struct buf *out, const struct statement *st)
{
	buf_adds(out, "/* mcpd ");
	for (const char *p = st->owner; p != NULL && *p != '\0'; p++)
		buf_addc(out, *p == '*' ? '_' : *p);
	buf_adds(out, " */ ");
}
