#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/log.h"
#include "lib/util.h"

void *
xcheck(void *p)
{
	if (p == NULL)
		fatalx("out of memory, or missing what must be there");
	return p;
}

/* Asking for nothing still gives a pointer, which libc does not promise. */
void *
xcalloc(size_t count, size_t size)
{
	return xcheck(calloc(MAXIMUM(count, 1), MAXIMUM(size, 1)));
}

void *
xreallocarray(void *p, size_t count, size_t size)
{
	return xcheck(reallocarray(p, MAXIMUM(count, 1), MAXIMUM(size, 1)));
}

char *
xstrdup(const char *s)
{
	return xcheck(strdup(s));
}

int64_t
now_us(void)
{
	struct timespec ts;

	if (clock_gettime(CLOCK_MONOTONIC, &ts) == -1)
		fatal("clock_gettime");
	return (int64_t)ts.tv_sec * USEC_PER_SEC + ts.tv_nsec / 1000;
}
