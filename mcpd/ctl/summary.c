#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/summary.h"
#include "lib/jsonr.h"
#include "sql/lex.h"

/* Of the kinds of trouble, and of the repeated queries. */
#define SHOWN_MAX 20

/* Calls that are alike: of one tool, and maybe of one problem and shape. */
struct group {
	const char *tool;
	const char *problem;
	const char *shape;
	size_t calls, failed, slow;
	double *ms; /* of each call that ran to its end */
	size_t timed, room;
};

struct groups {
	struct map by_key;
	struct group **all;
	size_t room;
};

static struct arena arena;
static struct groups tools, troubles, queries;

static void *
grow(void *array, size_t count, size_t *room, size_t size)
{
	if (count < *room)
		return array;
	*room = MAXIMUM(2 * *room, 1);
	return xreallocarray(array, *room, size);
}

static struct group *
group_for(struct groups *groups, const char *tool, const char *problem,
    const char *shape)
{
	size_t count = groups->by_key.count;
	struct buf key = { 0 };
	struct group *group;

	buf_printf(&key, "%s%c%s%c%s", tool, 0, problem, 0, shape);
	if ((group = map_get(&groups->by_key, buf_span(&key))) == NULL) {
		group = ARENA_NEW(&arena, struct group);
		group->tool = arena_string(&arena, span_of(tool));
		group->problem = arena_string(&arena, span_of(problem));
		group->shape = arena_string(&arena, span_of(shape));
		groups->all = grow(groups->all, count, &groups->room,
		    sizeof(struct group *));
		groups->all[count] = group;
		map_put(&groups->by_key, buf_span(&key), group);
	}
	buf_free(&key);
	return group;
}

static void
count_call(struct group *group, const json_t *ms, bool failed, bool slow)
{
	group->calls++;
	group->failed += failed;
	group->slow += slow;
	if (!json_is_number(ms))
		return;
	group->ms = grow(group->ms, group->timed, &group->room, sizeof(double));
	group->ms[group->timed++] = json_number_value(ms);
}

/* A statement less its values, so that one question asked often is one line. */
static void
add_sql_shape(struct buf *shape, struct span sql)
{
	struct sql_lexer lexer = sql_lexer(sql);
	const char *end = NULL;
	struct sql_token token;

	while ((token = sql_next(&lexer)).kind != SQL_END &&
	    token.kind != SQL_BROKEN) {
		bool value =
		    token.kind == SQL_STRING || token.kind == SQL_NUMBER;

		if (end != NULL && token.text.p != end)
			buf_addc(shape, ' ');
		buf_add_span(shape, value ? SPAN("?") : token.text);
		end = span_end(token.text);
	}
}

/* Free SQL's shape, and otherwise the arguments' names.  True for the first. */
static bool
add_shape(struct buf *shape, const char *tool, const json_t *line)
{
	struct span arguments = jr_span(json_object_get(line, "arguments"));
	struct span inside = jr_inside(arguments), key, value;
	struct buf sql = { 0 };

	if (json_object_get(line, "arguments_bytes") != NULL) {
		buf_adds(shape, "(too long to be kept)");
		return false;
	}
	if (strcmp(tool, "query") == 0 &&
	    jr_string(&sql, jr_member(arguments, "sql"))) {
		add_sql_shape(shape, buf_span(&sql));
		buf_free(&sql);
		return true;
	}
	while (jr_next_member(&inside, &key, &value))
		buf_printf(shape, "%s%.*s", shape->len > 0 ? " " : "",
		    SPAN_ARG(key));
	return false;
}

void
summary_add(const json_t *line, double slow_ms)
{
	const char *tool = json_string_value(json_object_get(line, "tool"));
	const char *outcome =
	    json_string_value(json_object_get(line, "outcome"));
	const json_t *ms = json_object_get(line, "duration_ms");
	struct buf shape = { 0 };
	bool failed,
	    slow = json_is_number(ms) && json_number_value(ms) >= slow_ms;

	if (tool == NULL || outcome == NULL)
		return;
	failed = strcmp(outcome, "ok") != 0;
	count_call(group_for(&tools, tool, "", ""), ms, failed, slow);
	if (add_shape(&shape, tool, line))
		count_call(group_for(&queries, tool, "", buf_str(&shape)), ms,
		    failed, slow);
	if (failed || slow)
		count_call(group_for(&troubles, tool, failed ? outcome : "slow",
			       buf_str(&shape)),
		    ms, failed, slow);
	buf_free(&shape);
}

static int
by_calls(const void *a, const void *b)
{
	const struct group *x = *(struct group *const *)a;
	const struct group *y = *(struct group *const *)b;
	int order;

	if (x->calls != y->calls)
		return x->calls > y->calls ? -1 : 1;
	if ((order = strcmp(x->tool, y->tool)) != 0 ||
	    (order = strcmp(x->problem, y->problem)) != 0)
		return order;
	return strcmp(x->shape, y->shape);
}

static int
by_value(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* By nearest rank, from times that are sorted; null if there are none. */
static json_t *
percentile(const struct group *group, size_t percent)
{
	if (group->timed == 0)
		return json_null();
	return json_real(group->ms[(group->timed * percent + 99) / 100 - 1]);
}

static json_t *
row_for(struct group *group)
{
	if (group->timed > 0)
		qsort(group->ms, group->timed, sizeof(*group->ms), by_value);
	return json_pack("{s:s, s:s*, s:o*, s:I, s:I, s:I, s:o, s:o, s:o}",
	    "tool", group->tool, "problem",
	    *group->problem ? group->problem : NULL, "shape",
	    *group->shape ? json_string(group->shape) : NULL, "calls",
	    (json_int_t)group->calls, "failed", (json_int_t)group->failed,
	    "slow", (json_int_t)group->slow, "median_ms", percentile(group, 50),
	    "p95_ms", percentile(group, 95), "max_ms", percentile(group, 100));
}

/* The commonest first, of those with so many calls.  Frees the groups. */
static json_t *
take_rows(struct groups *groups, size_t least_calls, size_t most_rows)
{
	size_t count = groups->by_key.count;
	json_t *rows = xcheck(json_array());

	if (count > 0)
		qsort(groups->all, count, sizeof(struct group *), by_calls);
	for (size_t i = 0; i < count; i++) {
		if (i < most_rows && groups->all[i]->calls >= least_calls)
			ctl_append(rows, row_for(groups->all[i]));
		free(groups->all[i]->ms);
	}
	free(groups->all);
	map_clear(&groups->by_key, NULL);
	return rows;
}

static void
print_part(const char *title, const json_t *rows, const char *const keys[])
{
	if (json_array_size(rows) == 0)
		return;
	printf("\n%s", title);
	if (json_array_size(rows) == SHOWN_MAX)
		printf(" (the commonest %d)", SHOWN_MAX);
	puts(":");
	ctl_table(rows, keys);
}

void
summary_print(void)
{
	static const char *const tool_keys[] = { "tool", "calls", "failed",
		"slow", "median_ms", "p95_ms", "max_ms", NULL };
	static const char *const trouble_keys[] = { "calls", "tool", "problem",
		"max_ms", "shape", NULL };
	static const char *const query_keys[] = { "calls", "failed",
		"median_ms", "shape", NULL };
	size_t shown = ctl_json ? SIZE_MAX : SHOWN_MAX;
	json_t *summary = xcheck(json_pack("{s:o, s:o, s:o}", "tools",
	    take_rows(&tools, 1, SIZE_MAX), "troubles",
	    take_rows(&troubles, 1, shown), "repeated",
	    take_rows(&queries, 2, shown)));

	if (ctl_json)
		ctl_print_json(summary);
	else {
		ctl_table(json_object_get(summary, "tools"), tool_keys);
		print_part("Calls that failed or were slow",
		    json_object_get(summary, "troubles"), trouble_keys);
		print_part("Free SQL asked more than once, which a tool could "
			   "answer",
		    json_object_get(summary, "repeated"), query_keys);
	}
	json_decref(summary);
	arena_free(&arena);
}
