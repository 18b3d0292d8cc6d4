/*
 * What every file needs: allocation that cannot fail, clocks and attributes.
 * The x functions end the process when memory runs out; free(3) their results.
 */
#ifndef LIB_UTIL_H
#define LIB_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NITEMS(a) (sizeof(a) / sizeof((a)[0]))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))

/* A macro's number as a string literal. */
#define NUMBER_TEXT(macro) LITERAL(macro)
#define LITERAL(text) #text

#define PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))
#define UNUSED __attribute__((unused))
#define MUST_CHECK __attribute__((warn_unused_result))

/* For what a library or an invariant promises is there. */
void *xcheck(void *) __attribute__((returns_nonnull));
void *xcalloc(size_t, size_t) __attribute__((returns_nonnull));
void *xreallocarray(void *, size_t, size_t) __attribute__((returns_nonnull));
char *xstrdup(const char *) __attribute__((returns_nonnull));

/* Microseconds on a clock that never steps. */
int64_t now_us(void);
#define USEC_PER_SEC INT64_C(1000000)

#endif
