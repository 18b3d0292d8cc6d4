/* mcpctl tools: the list that a role or a person is given. */
#include <err.h>
#include <unistd.h>

#include "ctl/caller.h"
#include "lib/jsonr.h"
#include "lib/utf8.h"

#define SUMMARY_CHARACTERS 60

static bool
is_required(const json_t *schema, const char *name)
{
	const json_t *required;
	size_t i;

	json_array_foreach(json_object_get(schema, "required"), i, required)
		if (span_is(jr_span(required), name))
			return true;
	return false;
}

static void
add_parameters(struct buf *out, const json_t *schema)
{
	const json_t *property;
	const char *name;

	json_object_foreach(json_object_get(schema, "properties"), name,
	    property)
		buf_printf(out, is_required(schema, name) ? "%s%s" : "%s[%s]",
		    out->len > 0 ? " " : "", name);
}

static void
add_summary(struct buf *out, struct span description)
{
	struct span rest = description;
	struct span head =
	    utf8_head(span_field(&rest, '\n'), SUMMARY_CHARACTERS);

	buf_add_span(out, head);
	if (head.len < description.len)
		buf_adds(out, "...");
}

static json_t *
row_for(const json_t *tool)
{
	const json_t *hints = json_object_get(tool, "annotations");
	struct buf parameters = { 0 }, summary = { 0 };
	json_t *row;

	add_parameters(&parameters, json_object_get(tool, "inputSchema"));
	add_summary(&summary, jr_span(json_object_get(tool, "description")));
	row = json_pack("{s:O?, s:b, s:s, s:s}", "tool",
	    json_object_get(tool, "name"), "writes",
	    !json_is_true(json_object_get(hints, "readOnlyHint")), "parameters",
	    buf_str(&parameters), "description", buf_str(&summary));
	buf_free(&parameters);
	buf_free(&summary);
	return row;
}

static void
print_tools(struct span list)
{
	static const char *const keys[] = { "tool", "writes", "parameters",
		"description", NULL };
	json_t *tools =
	    json_loadb(list.p, list.len, JSON_DECODE_INT_AS_REAL, NULL);
	json_t *rows = xcheck(json_array()), *tool;
	size_t i;

	if (tools == NULL)
		errx(1, "the answer is malformed");
	json_array_foreach(tools, i, tool)
		ctl_append(rows, row_for(tool));
	ctl_table(rows, keys);
	json_decref(rows);
	json_decref(tools);
}

static int
run(int argc, char **argv)
{
	struct caller caller = caller_from_options(argc, argv);
	struct ask ask = { .method = MCP_TOOLS_LIST, .name = "" };
	struct span list;

	if (optind != argc)
		ctl_usage();
	list = jr_member(caller_ask(&caller, PROC_DB, ask), "tools");
	if (ctl_json)
		ctl_print_json_text(list);
	else
		print_tools(list);
	return 0;
}

const struct command tools_command = { "tools", "[-w] [-p person] [-r role]",
	run };
