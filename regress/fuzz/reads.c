/* The walk over SQL from the config, and over views from the server. */
#include "sql/reads.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span sql = FUZZ_INPUT(data, size);
	struct arena arena = { 0 };

	for (const struct table_read *read = sql_reads(&arena, sql).tables;
	     read != NULL; read = read->next) {
		REQUIRE(read->table != NULL && read->alias != NULL);
		for (const struct filter *f = read->filters; f != NULL;
		     f = f->next)
			REQUIRE(f->at >= sql.p && f->at < span_end(sql) &&
			    *f->at == ':' && f->column != NULL);
	}
	arena_free(&arena);
	return 0;
}
