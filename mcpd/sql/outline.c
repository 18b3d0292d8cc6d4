#include "sql/outline.h"

#define IS_ONE_OF(token, ...) \
	sql_is_one_of(token, (const char *const[]){ __VA_ARGS__, NULL })

static void
note_anywhere(struct outline *o, struct sql_token last, struct sql_token token)
{
	if (sql_is_keyword(token, "INTO"))
		o->into = true;
	else if (sql_is_keyword(token, "OVER"))
		o->layered = true;
	else if (sql_is_keyword(last, "KEY"))
		o->upsert |= sql_is_keyword(token, "UPDATE");
	else if (sql_is_keyword(last, "FOR"))
		o->locks |= IS_ONE_OF(token, "UPDATE", "SHARE");
	else if (sql_is_keyword(last, "LOCK"))
		o->locks |= sql_is_keyword(token, "IN");
}

static void
note_clause(struct outline *o, struct sql_token token)
{
	if (sql_is_keyword(token, "SELECT")) {
		if (o->list == NULL)
			o->list = span_end(token.text);
		return;
	}
	if (sql_is_keyword(token, "WHERE"))
		o->where = span_end(token.text);
	else if (sql_is_keyword(token, "ORDER"))
		o->order = token.text.p;
	else if (IS_ONE_OF(token, "LIMIT", "FETCH"))
		o->limited = true;
	else if (IS_ONE_OF(token, "UNION", "EXCEPT", "INTERSECT"))
		o->layered = o->compound = true;
	else if (IS_ONE_OF(token, "GROUP", "HAVING"))
		o->layered = true;
	else if (!sql_is_keyword(token, "FROM"))
		return;
	if (o->list != NULL && o->list_end == NULL)
		o->list_end = token.text.p;
}

/* After WITH, the verb is the first of its kind that is not in a definition. */
static void
note_verb(struct outline *o, struct sql_token token, int depth)
{
	if (o->verb.kind == SQL_END ||
	    (sql_is_keyword(o->verb, "WITH") && depth == 0 &&
		IS_ONE_OF(token, "SELECT", "TABLE", "VALUES", "INSERT",
		    "REPLACE", "UPDATE", "DELETE")))
		o->verb = token;
}

struct outline
sql_outline(struct span sql)
{
	struct outline o = { 0 };
	struct sql_lexer lexer = sql_lexer(sql);
	struct sql_token last = { 0 }, token;
	int depth = 0;

	for (; (token = sql_next(&lexer)).kind != SQL_END &&
	     token.kind != SQL_BROKEN;
	     last = token) {
		depth += sql_is_symbol(token, '(') - sql_is_symbol(token, ')');
		if (token.kind != SQL_WORD || token.after_dot ||
		    sql_is_symbol(last, ':') || sql_is_symbol(last, '@'))
			continue;
		note_verb(&o, token, depth);
		note_anywhere(&o, last, token);

		/* An index hint may be FOR ORDER BY or FOR GROUP BY. */
		if (depth == 0 && !sql_is_keyword(last, "FOR"))
			note_clause(&o, token);
	}
	if (o.list != NULL && o.list_end == NULL)
		o.list_end = span_end(sql);

	/* What is left after WITH's definitions is a query in parentheses. */
	if (sql_is_keyword(o.verb, "WITH"))
		o.verb.text = SPAN("SELECT");
	return o;
}

struct span
sql_list_item(struct span *rest)
{
	struct sql_lexer lexer = sql_lexer(*rest);
	struct sql_token token;
	struct span item = *rest;
	int depth = 0;

	while ((token = sql_next(&lexer)).kind != SQL_END &&
	    token.kind != SQL_BROKEN) {
		depth += sql_is_symbol(token, '(') - sql_is_symbol(token, ')');
		if (depth == 0 && sql_is_symbol(token, ',')) {
			*rest = lexer.rest;
			return span_between(item.p, token.text.p);
		}
	}
	*rest = span_skip(item, item.len);
	return item;
}
