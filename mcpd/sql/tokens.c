#include <string.h>
#include <strings.h>

#include "sql/tokens.h"

#define DEPTH_MAX 64 /* bounds the recursion of those who walk the array */

static bool
touches(struct sql_token before, struct sql_token token)
{
	return before.text.p + before.text.len == token.text.p;
}

/* In `t`.from, @from and :from the word is a name. */
static const char *
mark_name(struct sql_token before, struct sql_token *token)
{
	if (token->kind != SQL_WORD || before.kind != SQL_SYMBOL ||
	    strchr(".@:", before.text.p[0]) == NULL)
		return NULL;
	token->after_dot = true;
	return touches(before, *token) ? NULL : "a space inside a name";
}

const char *
tokens_read(struct tokens *tokens, struct arena *arena, struct span sql)
{
	struct sql_lexer lexer = sql_lexer(sql);
	struct sql_token token, before = { SQL_END };
	size_t open[DEPTH_MAX], depth = 0, count = 0;
	const char *fault;

	while (sql_next(&lexer).kind != SQL_END)
		count++;
	tokens->list = arena_alloc(arena, count, sizeof(*tokens->list));
	tokens->close = arena_alloc(arena, count, sizeof(*tokens->close));
	tokens->count = 0;

	for (lexer = sql_lexer(sql); (token = sql_next(&lexer)).kind != SQL_END;
	     before = token) {
		if (token.kind == SQL_BROKEN)
			return "an open quote or comment";
		if (token.kind == SQL_LIVE_COMMENT) {
			if (span_starts(token.text, "/*+"))
				continue;
			return "a comment that some servers run";
		}
		if ((fault = mark_name(before, &token)) != NULL)
			return fault;
		if (sql_is_symbol(token, '{') || sql_is_symbol(token, ';'))
			return "a brace or a semicolon";
		if (sql_is_symbol(token, '(')) {
			if (depth == DEPTH_MAX)
				return "parentheses that nest so deep";
			open[depth++] = tokens->count;
		} else if (sql_is_symbol(token, ')')) {
			if (depth == 0)
				return "a stray parenthesis";
			tokens->close[open[--depth]] = tokens->count;
		}
		tokens->list[tokens->count++] = token;
	}
	return depth > 0 ? "an open parenthesis" : NULL;
}

struct sql_token
tokens_peek(const struct tokens *tokens, struct stretch s, size_t ahead)
{
	if (s.at + ahead >= s.end)
		return (struct sql_token){ SQL_END };
	return tokens->list[s.at + ahead];
}

bool
tokens_at(const struct tokens *tokens, struct stretch s, const char *keywords)
{
	struct sql_token token = tokens_peek(tokens, s, 0);
	struct span rest = span_of(keywords);

	if (token.kind != SQL_WORD || token.after_dot)
		return false;
	while (rest.len > 0) {
		struct span word = span_field(&rest, ' ');

		if (word.len == token.text.len &&
		    strncasecmp(word.p, token.text.p, word.len) == 0)
			return true;
	}
	return false;
}

bool
tokens_at_symbol(const struct tokens *tokens, struct stretch s, char symbol)
{
	return sql_is_symbol(tokens_peek(tokens, s, 0), symbol);
}

bool
tokens_accept(const struct tokens *tokens, struct stretch *s, const char *words)
{
	if (!tokens_at(tokens, *s, words))
		return false;
	s->at++;
	return true;
}

bool
tokens_accept_symbol(const struct tokens *tokens, struct stretch *s, char c)
{
	if (!tokens_at_symbol(tokens, *s, c))
		return false;
	s->at++;
	return true;
}

const char *
tokens_name(const struct tokens *tokens, struct stretch *s, struct arena *arena)
{
	struct sql_token token = tokens_peek(tokens, *s, 0);

	if (token.kind != SQL_WORD && token.kind != SQL_QUOTED_NAME)
		return NULL;
	s->at++;
	return sql_unquoted(arena, token);
}

struct stretch
tokens_skip(const struct tokens *tokens, struct stretch *s)
{
	struct stretch inside = { 0 };

	if (tokens_at_symbol(tokens, *s, '(')) {
		inside = (struct stretch){ s->at + 1, tokens->close[s->at] };
		s->at = inside.end;
	}
	if (s->at < s->end)
		s->at++;
	return inside;
}
