/* The SQL lexer and the guard. */
#include "fuzz.h"
#include "sql/guard.h"
#include "sql/lex.h"

static void
check_tokens(struct span sql)
{
	struct sql_lexer lexer = sql_lexer(sql);
	const char *end = sql.p;
	struct sql_token token;

	while ((token = sql_next(&lexer)).kind != SQL_END) {
		REQUIRE(token.text.len > 0 && token.text.p >= end);
		end = span_end(token.text);
		REQUIRE(end <= span_end(sql));
	}
}

static void
check_quoting(struct span text)
{
	struct buf sql = { 0 };
	struct sql_lexer lexer;

	sql_add_string(&sql, text);
	lexer = sql_lexer(buf_span(&sql));
	REQUIRE(sql_next(&lexer).kind == SQL_STRING && lexer.rest.len == 0);
	buf_free(&sql);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span sql = FUZZ_INPUT(data, size);
	struct failure failure;

	check_tokens(sql);
	check_quoting(sql);
	/* What is sent has lost its end, and must pass as it now stands. */
	if (guard_check(&sql, &failure) == 0)
		REQUIRE(guard_check(&sql, &failure) == 0);
	return 0;
}
