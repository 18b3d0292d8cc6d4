#include <string.h>

#include "sql/grants.h"
#include "sql/lex.h"

#define MYSQL_HIDDEN_ROLES                                                \
	"SELECT ROLE_NAME FROM information_schema.APPLICABLE_ROLES "      \
	"WHERE GRANTEE = USER AND GRANTEE_HOST = HOST "                   \
	"AND (BINARY ROLE_NAME, BINARY ROLE_HOST) NOT IN (SELECT BINARY " \
	"ROLE_NAME, BINARY ROLE_HOST "                                    \
	"FROM information_schema.ENABLED_ROLES) LIMIT 1"

#define MARIADB_HIDDEN_ROLES                                             \
	"SELECT ROLE_NAME FROM information_schema.APPLICABLE_ROLES "     \
	"WHERE BINARY ROLE_NAME NOT IN (SELECT BINARY ROLE_NAME FROM "   \
	"information_schema.ENABLED_ROLES WHERE ROLE_NAME IS NOT NULL) " \
	"LIMIT 1"

#define WRITABLE_COLUMNS                                                    \
	"SELECT CONCAT(PRIVILEGES, ' on ', TABLE_SCHEMA, '.', TABLE_NAME) " \
	"FROM information_schema.COLUMNS "                                  \
	"WHERE PRIVILEGES NOT IN ('select', '') LIMIT 1"

#define PRIVILEGES_NAMED 4

struct parser {
	struct arena *arena;
	struct sql_lexer lexer;
	struct grant *grants; /* of this line */
};

static bool
accept_keyword(struct parser *parser, const char *word)
{
	if (!sql_is_keyword(sql_peek(&parser->lexer), word))
		return false;
	sql_next(&parser->lexer);
	return true;
}

static bool
accept_symbol(struct parser *parser, char symbol)
{
	if (!sql_is_symbol(sql_peek(&parser->lexer), symbol))
		return false;
	sql_next(&parser->lexer);
	return true;
}

static bool
read_name(struct parser *parser, const char **name)
{
	const struct sql_token token = sql_next(&parser->lexer);
	struct buf text = { 0 };

	if (token.kind != SQL_QUOTED_NAME && token.kind != SQL_WORD)
		return false;
	sql_add_unquoted(&text, token);
	*name = arena_string(parser->arena, buf_span(&text));
	buf_free(&text);
	return true;
}

static bool
read_name_or_star(struct parser *parser, const char **name)
{
	return accept_symbol(parser, '*') || read_name(parser, name);
}

static void
add(struct parser *parser, const char *privilege, const char *column)
{
	struct grant *grant = ARENA_NEW(parser->arena, struct grant);

	grant->privilege = privilege;
	grant->column = column;
	grant->next = parser->grants;
	parser->grants = grant;
}

/* SHOW VIEW, or SELECT (`a`, `b`) */
static bool
read_privilege(struct parser *parser)
{
	const char *privilege = NULL, *column;
	struct sql_token token;

	while ((token = sql_peek(&parser->lexer)).kind == SQL_WORD &&
	    !sql_is_keyword(token, "ON")) {
		sql_next(&parser->lexer);
		privilege = privilege == NULL ?
		    arena_string(parser->arena, token.text) :
		    arena_printf(parser->arena, "%s %.*s", privilege,
			SPAN_ARG(token.text));
	}
	if (privilege == NULL)
		return false;
	if (!accept_symbol(parser, '(')) {
		if (strcmp(privilege, "USAGE") != 0)
			add(parser, privilege, NULL);
		return true;
	}
	do {
		if (!read_name(parser, &column))
			return false;
		add(parser, privilege, column);
	} while (accept_symbol(parser, ','));
	return accept_symbol(parser, ')');
}

/* Whether the rest of the line holds "GRANT OPTION" or "ADMIN OPTION". */
static bool
has_option(struct parser *parser)
{
	struct sql_token token;

	while ((token = sql_next(&parser->lexer)).kind != SQL_END)
		/* A password's hash may hold any byte, and hide what follows.
		 */
		if (token.kind == SQL_BROKEN || sql_is_keyword(token, "OPTION"))
			return true;
	return false;
}

static bool
read_privileges(struct parser *parser)
{
	const char *schema = NULL, *table = NULL;

	do {
		if (!read_privilege(parser))
			return false;
	} while (accept_symbol(parser, ','));
	if (!accept_keyword(parser, "ON"))
		return false;
	if (!accept_keyword(parser, "FUNCTION"))
		accept_keyword(parser, "PROCEDURE");
	if (!read_name_or_star(parser, &schema) ||
	    !accept_symbol(parser, '.') || !read_name_or_star(parser, &table) ||
	    !accept_keyword(parser, "TO"))
		return false;
	if (has_option(parser))
		add(parser, "GRANT OPTION", NULL);
	for (struct grant *g = parser->grants; g != NULL; g = g->next) {
		g->schema = schema;
		g->table = table;
	}
	return true;
}

bool
grants_parse(struct arena *arena, struct span line, struct grant **list)
{
	struct parser parser = { .arena = arena, .lexer = sql_lexer(line) };
	struct grant **end = &parser.grants;

	if (span_starts(line, "REVOKE ") ||
	    span_starts(line, "SET DEFAULT ROLE "))
		return true;
	if (!accept_keyword(&parser, "GRANT"))
		return false;
	if (sql_peek(&parser.lexer).kind == SQL_QUOTED_NAME) {
		if (has_option(&parser))
			add(&parser, "ADMIN OPTION", NULL);
	} else if (accept_keyword(&parser, "PROXY"))
		add(&parser, "PROXY", NULL);
	else if (!read_privileges(&parser))
		return false;
	while (*end != NULL)
		end = &(*end)->next;
	*end = *list;
	*list = parser.grants;
	return true;
}

int
grants_read(struct conn *conn, struct arena *arena, struct grant **list)
{
	struct rows *rows = conn_query(conn, SPAN("SHOW GRANTS"));
	int more;

	*list = NULL;
	if (rows == NULL)
		return -1;
	while ((more = rows_next(rows)) == 1)
		if (!grants_parse(arena, rows->cells[0], list)) {
			struct grant *unknown = ARENA_NEW(arena, struct grant);

			unknown->privilege = "UNKNOWN";
			unknown->next = *list;
			*list = unknown;
		}
	rows_close(rows);
	return more;
}

static bool
only_reads(const struct grant *grant)
{
	static const char *const allowed[] = { "SELECT", "SHOW VIEW",
		"SHOW DATABASES" };

	for (size_t i = 0; i < NITEMS(allowed); i++)
		if (strcmp(grant->privilege, allowed[i]) == 0)
			return true;
	return false;
}

static enum proof
prove_by_grants(struct conn *conn, struct buf *why)
{
	struct arena arena = { 0 };
	struct grant *grants;
	size_t count = 0;

	if (grants_read(conn, &arena, &grants) == -1) {
		arena_free(&arena);
		return PROOF_FAILED;
	}
	for (const struct grant *g = grants; g != NULL; g = g->next)
		if (!only_reads(g) && ++count <= PRIVILEGES_NAMED)
			buf_printf(why, "%s %s on %s.%s",
			    count == 1 ? "it has" : ",", g->privilege,
			    g->schema != NULL ? g->schema : "*",
			    g->table != NULL ? g->table : "*");
	arena_free(&arena);
	if (count == 0)
		return PROOF_READ_ONLY;
	if (count > PRIVILEGES_NAMED)
		buf_printf(why, " and %zu more", count - PRIVILEGES_NAMED);
	buf_adds(why,
	    "; REVOKE all but SELECT and SHOW VIEW, or use an account that has "
	    "only those (mcpctl init drafts one)");
	return PROOF_REFUSED;
}

/* The account is refused if the SQL finds a row, whose cell goes into "why". */
static enum proof
prove_no_row(struct conn *conn, const char *sql, struct buf *why,
    const char *finding, const char *fix)
{
	struct rows *rows = conn_query(conn, span_of(sql));
	int found;

	if (rows == NULL)
		return PROOF_FAILED;
	if ((found = rows_next(rows)) == 1)
		buf_printf(
		    why, "%s %.*s%s", finding, SPAN_ARG(rows->cells[0]), fix);
	rows_close(rows);
	if (found == -1)
		return PROOF_FAILED;
	return found == 1 ? PROOF_REFUSED : PROOF_READ_ONLY;
}

/*
 * SHOW GRANTS leaves out what an inactive role may do, and on MariaDB what the
 * account has by way of a wider host pattern.
 */
enum proof
grants_prove_read_only(struct conn *conn, struct buf *why)
{
	enum proof proof = prove_by_grants(conn, why);

	if (proof == PROOF_READ_ONLY)
		proof = prove_no_row(conn,
		    conn_is_mariadb(conn) ? MARIADB_HIDDEN_ROLES :
					    MYSQL_HIDDEN_ROLES,
		    why, "it may take on the role",
		    ", whose rights it cannot see; REVOKE the role, or SET "
		    "DEFAULT ROLE to it");
	if (proof == PROOF_READ_ONLY)
		proof = prove_no_row(conn, WRITABLE_COLUMNS, why, "it has",
		    ", which SHOW GRANTS leaves out; look in mysql.db and "
		    "mysql.tables_priv for the same user at another host, or "
		    "for the anonymous user, and REVOKE that");
	return proof;
}
