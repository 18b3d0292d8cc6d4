#include <inttypes.h>
#include <stdio.h>

#include "unit.h"

static unsigned long passed, failed;

static bool
count(const char *file, int line, bool held)
{
	if (held) {
		passed++;
	} else {
		failed++;
		printf("%s:%d: ", file, line);
	}
	return held;
}

bool
unit_check(const char *file, int line, const char *what, bool held)
{
	if (!count(file, line, held))
		printf("not so: %s\n", what);
	return held;
}

bool
unit_check_int(const char *file, int line, int64_t got, int64_t want)
{
	if (!count(file, line, got == want))
		printf("got %" PRId64 ", not %" PRId64 "\n", got, want);
	return got == want;
}

bool
unit_check_span(const char *file, int line, struct span got, const char *want)
{
	bool held = span_is(got, want);

	if (!count(file, line, held))
		printf("got \"%.*s\", not \"%s\"\n", (int)got.len,
		    got.p != NULL ? got.p : "", want != NULL ? want : "");
	return held;
}

/* Knuth's MMIX generator, whose high bits are the good ones. */
uint64_t
unit_random(uint64_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 32 | state << 32) % limit;
}

int
unit_done(void)
{
	printf("%lu checks held, %lu did not\n", passed, failed);
	return failed > 0 || passed == 0;
}
