#include "sql/condition.h"

/*
 * Whether nothing that binds more loosely than AND stands at the top.  END is
 * not reserved, so a CASE that seems to end twice is not trusted either.
 */
static bool
is_conjunction(const struct tokens *t, struct stretch s)
{
	size_t cases = 0;
	bool had_case = false;

	for (; s.at < s.end; tokens_skip(t, &s)) {
		struct sql_token next = tokens_peek(t, s, 1);

		had_case |= cases > 0;
		if (tokens_at(t, s, "CASE"))
			cases++;
		else if (cases > 0)
			cases -= tokens_at(t, s, "END");
		else if (tokens_at(t, s, "OR XOR " SQL_QUERY_WORDS) ||
		    (had_case && tokens_at(t, s, "END")) ||
		    tokens_at_symbol(t, s, ',') ||
		    (tokens_at_symbol(t, s, '|') && sql_is_symbol(next, '|')) ||
		    (tokens_at_symbol(t, s, ':') && sql_is_symbol(next, '=')))
			return false;
	}
	return true;
}

/* Takes a term and its AND.  BETWEEN and CASE keep their own. */
static struct stretch
take_term(const struct tokens *t, struct stretch *s)
{
	struct stretch term = { s->at, s->end };
	size_t cases = 0, betweens = 0;

	for (; s->at < s->end; tokens_skip(t, s)) {
		if (tokens_at(t, *s, "CASE"))
			cases++;
		else if (cases > 0)
			cases -= tokens_at(t, *s, "END");
		else if (tokens_at(t, *s, "BETWEEN"))
			betweens++;
		else if (tokens_at(t, *s, "AND") && betweens-- == 0) {
			term.end = s->at++;
			break;
		}
	}
	return term;
}

void
condition_each_term(const struct tokens *t, struct stretch s,
    void (*each)(struct stretch, const void *), const void *arg)
{
	if (!is_conjunction(t, s))
		return;
	while (s.at < s.end) {
		struct stretch term = take_term(t, &s), rest = term;
		struct stretch inside = tokens_skip(t, &rest);

		if (rest.at == rest.end)
			condition_each_term(t, inside, each, arg);
		else
			each(term, arg);
	}
}
