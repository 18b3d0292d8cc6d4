#include <string.h>
#include <strings.h>

#include "conf/scope.h"
#include "lib/log.h"

/* Reads TABLE.COLUMN. */
static void
read_column(struct line *line, const char **table, const char **column)
{
	struct span rest = span_of(line_string(line, "table.column"));
	struct span whole = rest, first = span_field(&rest, '.');

	if (first.len == 0 || rest.len == 0 || span_has(rest, '.'))
		line_usage(line, "\"%.*s\" is not table.column",
		    SPAN_ARG(whole));
	*table = arena_string(&line->conf->arena, first);
	*column = arena_string(&line->conf->arena, rest);
}

static void
read_database(struct line *line, void *object)
{
	struct scope *scope = object;

	scope->database = line_database(line);
}

static void
read_sql(struct line *line, void *object)
{
	struct scope *scope = object;

	scope->statement = line_statement(line);
}

static void
read_covers(struct line *line, void *scope)
{
	do {
		struct cover *cover =
		    ARENA_NEW(&line->conf->arena, struct cover);

		cover->scope = scope;
		read_column(line, &cover->table, &cover->column);
		TAILQ_INSERT_TAIL(&line->conf->scopes->covers, cover, entry);
	} while (line_more(line));
}

static void
read_exempt(struct line *line, void *object)
{
	struct scope *scope = object;

	scope->exempt |= line_roles(line, NULL);
}

static const struct keyword scope_keywords[] = {
	{ "database", "database NAME", read_database, KEYWORD_ONCE },
	{ "sql", "sql \"SELECT key FROM ... WHERE ... = :caller\"", read_sql,
	    KEYWORD_ONCE | KEYWORD_REQUIRED },
	{ "covers", "covers TABLE.COLUMN ...", read_covers, KEYWORD_REQUIRED },
	{ "exempt", "exempt ROLE ...", read_exempt },
	{ 0 },
};

/* It has to work as :name(column). */
static void
check_name(struct line *line, const char *name)
{
	if (!statement_is_name(name))
		line_error(line,
		    "scope \"%s\" cannot be named in SQL; start with a letter, "
		    "and use only letters, digits and _",
		    name);
	else if (statement_is_identity(name))
		line_error(line,
		    ":%s is mcpd's own; give the scope another name", name);
	else if (scope_find(line->conf, name) != NULL)
		line_error(line, "scope \"%s\" is declared twice; rename one",
		    name);
}

static void
read_scope(struct line *line, void *object)
{
	struct conf *conf = object;
	struct scope *scope = ARENA_NEW(&conf->arena, struct scope);

	scope->where = line->where;
	scope->name = line_name(line, "the scope's name");
	check_name(line, scope->name);
	if (conf->scopes->count == SCOPES_MAX) {
		line_error(line, "there may be at most %d scopes", SCOPES_MAX);
		return;
	}
	scope->bit = (scopeset)1 << conf->scopes->count++;
	TAILQ_INSERT_TAIL(&conf->scopes->list, scope, entry);
	line_block(line, scope_keywords, scope);
	if (scope->database == NULL && !line->failed)
		scope->database = conf_sole_database(conf, scope->where);
}

static void
read_ngram(struct line *line, void *object)
{
	struct conf *conf = object;
	struct ngram *ngram = ARENA_NEW(&conf->arena, struct ngram);

	ngram->where = line->where;
	read_column(line, &ngram->table, &ngram->column);
	if (line_accept(line, "database"))
		ngram->database = line_database(line);
	else if (!line->failed)
		ngram->database = conf_sole_database(conf, ngram->where);
	TAILQ_INSERT_TAIL(&conf->scopes->ngrams, ngram, entry);
}

static void
begin(struct conf *conf)
{
	conf->scopes = ARENA_NEW(&conf->arena, struct scopes);
	TAILQ_INIT(&conf->scopes->list);
	TAILQ_INIT(&conf->scopes->covers);
	TAILQ_INIT(&conf->scopes->ngrams);
}

static void
check_scope(struct conf *conf, struct scope *scope)
{
	struct statement *statement = scope->statement;

	statement->owner = arena_printf(&conf->arena, "scope %s", scope->name);
	statement->database = scope->database;
	statement_check(conf, statement, (const char *const[]){ NULL });
	for (size_t i = 0; i < statement->count; i++) {
		const struct part *part = &statement->parts[i];

		if (part->kind == PART_PREDICATE)
			conf_error(conf, statement->where,
			    "a scope's SQL cannot use :%s(); write out the "
			    "condition",
			    part->name);
		else if (part->kind == PART_VALUE &&
		    strcmp(part->name, "client") == 0)
			conf_error(conf, statement->where,
			    "an agent chooses its own :client, so a scope "
			    "cannot rest on it; use :caller");
	}
}

static void
check(struct conf *conf)
{
	struct scope *scope;

	TAILQ_FOREACH(scope, &conf->scopes->list, entry)
		check_scope(conf, scope);
	sight_check(conf);
}

static const struct keyword keywords[] = {
	{ "scope", "scope NAME { ... }", read_scope },
	{ "ngram", "ngram TABLE.COLUMN [database NAME]", read_ngram },
	{ 0 },
};

const struct conf_module scope_module = { keywords, begin, check };

const struct scope *
scope_find(const struct conf *conf, const char *name)
{
	const struct scope *scope;

	TAILQ_FOREACH(scope, &conf->scopes->list, entry)
		if (strcmp(scope->name, name) == 0)
			return scope;
	return NULL;
}

const struct scope *
scopes_first(const struct conf *conf, scopeset set)
{
	const struct scope *scope;

	TAILQ_FOREACH(scope, &conf->scopes->list, entry)
		if (scope->bit & set)
			return scope;
	fatalx("an empty set of scopes has no first");
}

scopeset
scopes_binding(const struct conf *conf, roleset roles)
{
	const struct scope *scope;
	const struct role *role;
	roleset declared = 0;
	scopeset set = 0;

	if (TAILQ_EMPTY(&conf->scopes->list))
		return 0;
	/* CONF_ALL_ROLES has bits that are no role's. */
	TAILQ_FOREACH(role, &conf->roles, entry)
		declared |= role->bit;
	TAILQ_FOREACH(scope, &conf->scopes->list, entry)
		if (roles & declared & ~scope->exempt)
			set |= scope->bit;
	return set;
}

/* By schema, since another database block may be a second way to the table. */
bool
cover_is_on(const struct cover *cover, const char *schema, const char *table)
{
	return strcasecmp(cover->table, table) == 0 &&
	    strcasecmp(cover->scope->database->schema, schema) == 0;
}

scopeset
scopes_covering(const struct conf *conf, const char *schema, const char *table)
{
	const struct cover *cover;
	scopeset set = 0;

	TAILQ_FOREACH(cover, &conf->scopes->covers, entry)
		if (cover_is_on(cover, schema, table))
			set |= cover->scope->bit;
	return set;
}

bool
table_is_scoped(const struct conf *conf, const struct database *database,
    roleset roles, const char *table)
{
	return (scopes_covering(conf, database->schema, table) &
		   scopes_binding(conf, roles)) != 0;
}
