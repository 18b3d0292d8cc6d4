/* Reading the words and strings of one statement. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "conf/source.h"

#define NAME_LENGTH_MAX 64
#define RATE_COUNT_MAX 100000

static void PRINTF(3, 0)
    report(struct line *l, bool usage, const char *fmt, va_list ap)
{
	struct buf text = { 0 };

	if (l->failed)
		return;
	l->failed = true;
	buf_vprintf(&text, fmt, ap);
	if (usage)
		buf_printf(&text, "; the form is: %s", l->keyword->usage);
	conf_error(l->conf, l->where, "%s", buf_str(&text));
	buf_free(&text);
}

void
line_error(struct line *l, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	report(l, false, fmt, ap);
	va_end(ap);
}

void
line_usage(struct line *l, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	report(l, true, fmt, ap);
	va_end(ap);
}

/* A string is never shown: it may be a password, put where its file belongs. */
void
line_unexpected(struct line *l, const char *what)
{
	if (!line_more(l)) {
		line_usage(l, "expected %s before the end of the line", what);
		return;
	}
	l->where = l->next->where;
	if (l->next->kind == ITEM_STRING)
		line_usage(l, "expected %s, not this string", what);
	else
		line_usage(l, "expected %s, not \"%.64s\"", what,
		    l->next->text);
}

bool
line_more(const struct line *l)
{
	return !l->failed && l->next != NULL;
}

bool
line_at_word(const struct line *l)
{
	return line_more(l) && l->next->kind == ITEM_WORD;
}

bool
line_at_block(const struct line *l)
{
	return line_more(l) && l->next->kind == ITEM_BLOCK;
}

bool
line_at(const struct line *l, const char *word)
{
	return line_more(l) &&
	    (l->next->kind == ITEM_WORD || l->next->expanded) &&
	    strcmp(l->next->text, word) == 0;
}

static bool
at_file(const struct line *l)
{
	return line_at(l, "file") && l->next->next != NULL &&
	    l->next->next->kind == ITEM_STRING;
}

bool
line_at_text(const struct line *l)
{
	return at_file(l) || (line_more(l) && l->next->kind == ITEM_STRING);
}

static const char *
take(struct line *l)
{
	const struct item *item = l->next;

	l->next = item->next;
	return item->text;
}

bool
line_accept(struct line *l, const char *word)
{
	if (!line_at(l, word))
		return false;
	take(l);
	return true;
}

void
line_expect(struct line *l, const char *word)
{
	if (!line_accept(l, word))
		line_unexpected(l,
		    arena_printf(&l->conf->arena, "\"%s\"", word));
}

const char *
line_string(struct line *l, const char *what)
{
	if (line_more(l) && !line_at_block(l))
		return take(l);
	line_unexpected(l, what);
	return "";
}

const char *
line_name(struct line *l, const char *what)
{
	const char *name = line_string(l, what);
	size_t len = 0;

	while (isalnum((unsigned char)name[len]) || name[len] == '_' ||
	    name[len] == '-')
		len++;
	if (len > 0 && len <= NAME_LENGTH_MAX && name[len] == '\0')
		return name;
	line_error(l,
	    "\"%.80s\" cannot be %s; use 1 to %d ASCII letters, "
	    "digits, _ and -",
	    name, what, NAME_LENGTH_MAX);
	return "";
}

const char *
conf_lower(struct conf *conf, struct span text)
{
	char *lower = arena_string(&conf->arena, text);

	for (char *p = lower; *p != '\0'; p++)
		*p = (char)tolower((unsigned char)*p);
	return lower;
}

/* As the operator would write it, to be shown in errors. */
static const char *
written_path(struct line *l, const char *what)
{
	const char *path = line_string(l, what);

	if (path[0] == '\0')
		line_usage(l, "%s cannot be empty", what);
	else if (span_starts(span_of(path), "~/"))
		line_error(l, "~ is not expanded here; write the whole path");
	return l->failed ? "" : source_path(l->conf, l->where.file, path);
}

const char *
line_path(struct line *l, const char *what)
{
	const char *path = written_path(l, what);

	return l->failed ? "" : source_absolute(l->conf, path);
}

const char *
line_text(struct line *l, const char *what)
{
	const char *text;

	if (!line_at_text(l)) {
		line_unexpected(l,
		    arena_printf(&l->conf->arena, "%s in quotes", what));
		return "";
	}
	if (!at_file(l))
		return take(l);
	take(l);
	text = written_path(l, "a path");
	if (l->failed ||
	    (text = conf_text_file(l->conf, l->where, text)) == NULL) {
		l->failed = true;
		return "";
	}
	return arena_string(&l->conf->arena, span_trim(span_of(text)));
}

int64_t
line_number(struct line *l, const char *what, int64_t min, int64_t max)
{
	const char *text = line_string(l, what);
	int64_t n;

	if (span_to_i64(span_of(text), &n) && n >= min && n <= max)
		return n;
	line_error(l,
	    "\"%.64s\" cannot be %s; write a whole number from %" PRId64
	    " to %" PRId64,
	    text, what, min, max);
	return min;
}

uint16_t
line_port(struct line *l)
{
	return (uint16_t)line_number(l, "a port", 1, UINT16_MAX);
}

size_t
line_choice(struct line *l, const char *what, const char *const *words)
{
	struct buf wanted = { 0 };

	for (size_t i = 0; words[i] != NULL; i++)
		if (line_accept(l, words[i]))
			return i;
	buf_adds(&wanted, what);
	for (size_t i = 0; words[i] != NULL; i++)
		buf_printf(&wanted, "%s%s", i == 0 ? " (" : ", ", words[i]);
	buf_addc(&wanted, ')');
	line_unexpected(l, buf_str(&wanted));
	buf_free(&wanted);
	return 0;
}

static unsigned
read_unit(struct line *l)
{
	static const char *const units[] = { "second", "seconds", "minute",
		"minutes", "hour", "hours", "day", "days", NULL };
	static const unsigned seconds[] = { 1, 60, 3600, 86400 };

	return seconds[line_choice(l, "a unit of time", units) / 2];
}

unsigned
line_duration(struct line *l, unsigned min, unsigned max)
{
	int64_t seconds = line_number(l, "a length of time", 0, INT32_MAX);

	seconds *= read_unit(l);
	if (seconds < min || seconds > max)
		line_error(l,
		    "that is %" PRId64 " seconds; choose from %u to %u",
		    seconds, min, max);
	return l->failed ? min : (unsigned)seconds;
}

struct rate
line_rate(struct line *l)
{
	struct rate rate = { 0 };

	if (line_accept(l, "none"))
		return rate;
	rate.count =
	    (uint32_t)line_number(l, "a number of calls", 1, RATE_COUNT_MAX);
	line_expect(l, "per");
	rate.seconds = read_unit(l);
	return rate;
}

/* Counts a block's items, and stores their texts if there is a list. */
static size_t
gather(struct line *l, const char *what, const char **list)
{
	size_t count = 0;

	for (const struct sentence *s = l->next->block; s != NULL; s = s->next)
		for (const struct item *i = s->items; i != NULL; i = i->next) {
			if (i->kind == ITEM_BLOCK)
				line_usage(l, "expected %s, not a block", what);
			if (list != NULL)
				list[count] = i->text;
			count++;
		}
	return count;
}

const char **
line_list(struct line *l, const char *what, size_t *count)
{
	const char **list;

	if (!line_at_block(l))
		line_unexpected(l,
		    arena_printf(&l->conf->arena, "{ %s }", what));
	*count = l->failed ? 0 : gather(l, what, NULL);
	*count = l->failed ? 0 : *count;
	list = arena_alloc(&l->conf->arena, *count + 1, sizeof(*list));
	if (!l->failed) {
		gather(l, what, list);
		take(l);
	}
	return list;
}
