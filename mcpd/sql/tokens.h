/*
 * A statement's tokens as an array, with its parentheses paired, for code that
 * looks ahead and back.  It lives in the caller's arena and borrows the text.
 */
#ifndef SQL_TOKENS_H
#define SQL_TOKENS_H

#include "lib/arena.h"
#include "sql/lex.h"

/* What a query can start with, besides a parenthesis. */
#define SQL_QUERY_WORDS "SELECT WITH TABLE VALUES"

struct tokens {
	struct sql_token *list; /* less optimizer hints */
	size_t *close;		/* for each "(", the index of its ")" */
	size_t count;
};

/* The tokens from one index up to another. */
struct stretch {
	size_t at;
	size_t end;
};

/* NULL, or what keeps the text from being read the same way by every server. */
const char *tokens_read(struct tokens *, struct arena *, struct span sql);

/* So many tokens ahead; SQL_END beyond the stretch. */
struct sql_token tokens_peek(const struct tokens *, struct stretch, size_t);

/* Whether the next token is one of the keywords, which spaces separate. */
bool tokens_at(const struct tokens *, struct stretch, const char *keywords);
bool tokens_at_symbol(const struct tokens *, struct stretch, char);

/* These take what they find. */
bool tokens_accept(const struct tokens *, struct stretch *, const char *);
bool tokens_accept_symbol(const struct tokens *, struct stretch *, char);
const char *tokens_name(const struct tokens *, struct stretch *,
    struct arena *);

/* Takes a token, or a "(" and all up to its ")".  Gives what those enclose. */
struct stretch tokens_skip(const struct tokens *, struct stretch *);

#endif
