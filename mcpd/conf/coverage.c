/* The proof that configured SQL keeps to the scopes of those who run it. */
#include <string.h>
#include <strings.h>

#include "conf/scope.h"

static void
check_names(struct conf *conf, const struct statement *statement)
{
	for (size_t i = 0; i < statement->count; i++) {
		const struct part *part = &statement->parts[i];
		bool is_scope;

		if (part->kind != PART_PREDICATE)
			continue;
		is_scope = scope_find(conf, part->name) != NULL;
		if (part->param == NULL && !is_scope)
			conf_error(conf, statement->where,
			    "unknown scope \"%s\" in %.*s; declare a scope or "
			    "a search parameter of that name",
			    part->name, SPAN_ARG(part->text));
		else if (part->param != NULL && is_scope)
			conf_error(conf, statement->where,
			    "\"%s\" is both a scope and a parameter; rename "
			    "one",
			    part->name);
	}
}

static bool
has_filter(const struct table_read *read, const struct cover *cover)
{
	for (const struct filter *f = read->filters; f != NULL; f = f->next)
		if (strcmp(f->name, cover->scope->name) == 0 &&
		    strcasecmp(f->column, cover->column) == 0)
			return true;
	return false;
}

static void
check_cover(struct conf *conf, const struct statement *statement,
    const struct table_read *read, const struct cover *cover)
{
	const struct scope *scope = cover->scope;

	if (read->use == TABLE_OVERWRITTEN)
		conf_error(conf, statement->where,
		    "%s may overwrite rows of %s that scope \"%s\" hides; "
		    "use an UPDATE with :%s(%s)",
		    statement->owner, read->table, scope->name, scope->name,
		    cover->column);
	else if (read->use == TABLE_READ && !has_filter(read, cover))
		conf_error(conf, statement->where,
		    "%s reads %s without scope \"%s\", for a role that is not "
		    "exempt; add AND :%s(%s.%s) to the WHERE of that table's "
		    "own SELECT or to the ON that joins it, outside any OR, "
		    "NOT or CASE%s",
		    statement->owner, read->table, scope->name, scope->name,
		    read->alias, cover->column,
		    read->shadowed ? "; or give the WITH another name" : "");
}

static void
check_coverage(struct conf *conf, const struct statement *statement)
{
	scopeset binding = scopes_binding(conf, statement->roles);
	const struct reads *reads = statement->reads;
	const struct cover *cover;

	if (binding != 0 && reads->lost != NULL) {
		conf_error(conf, statement->where,
		    "cannot prove that %s keeps to scope \"%s\": mcpd does not "
		    "follow %s; write the SQL without it",
		    statement->owner, scopes_first(conf, binding)->name,
		    reads->lost);
		return;
	}
	for (const struct table_read *read = reads->tables; read != NULL;
	     read = read->next)
		TAILQ_FOREACH(cover, &conf->scopes->covers, entry)
			if ((cover->scope->bit & binding) &&
			    cover_is_on(cover,
				statement_schema(statement, read), read->table))
				check_cover(conf, statement, read, cover);
}

static void
check(struct conf *conf)
{
	struct statement *statement;

	TAILQ_FOREACH(statement, &conf->statements, entry) {
		struct reads *reads;

		if (statement->database == NULL)
			continue; /* its maker has said so */
		reads = ARENA_NEW(&conf->arena, struct reads);
		*reads = sql_reads(&conf->arena, span_of(statement->sql));
		statement->reads = reads;
		check_names(conf, statement);
		check_coverage(conf, statement);
	}
}

const char *
statement_schema(const struct statement *statement,
    const struct table_read *read)
{
	return read->schema != NULL ? read->schema :
				      statement->database->schema;
}

static const struct keyword keywords[] = { { 0 } };

const struct conf_module coverage_module = { keywords, NULL, check };
