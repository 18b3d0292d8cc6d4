/*
 * One of Discord's replies, read field by field.  A field that is missing or of
 * the wrong kind reads as empty and is remembered, so a caller reads all that
 * it wants and then asks reply_check() once.  What is read is the reply's own.
 */
#ifndef DISCORD_REPLY_H
#define DISCORD_REPLY_H

#include <jansson.h>

#include "lib/arena.h"

struct reply {
	char path[160];	   /* what was asked */
	json_t *json;	   /* NULL if the body is not JSON */
	const char *fault; /* the first bad field, or NULL */
};

/* Replaces what the reply held. */
void reply_load(struct reply *, struct span body);

void reply_fault(struct reply *, const char *field);

/* Logs any fault and gives -1. */
int reply_check(const struct reply *) MUST_CHECK;

/* Whether an optional field is there, and not null. */
bool field_given(const json_t *object, const char *key);

/* With a NULL key, these read the value itself. */
json_t *field_array(struct reply *, json_t *object, const char *key);
const char *field_copy(struct reply *, json_t *object, const char *key,
    struct arena *);
bool field_flag(struct reply *, json_t *object, const char *key);
uint32_t field_number(struct reply *, json_t *object, const char *key);
uint64_t field_id(struct reply *, json_t *object, const char *key);

/* The low 63 of a string of permission bits, which may be of any length. */
uint64_t field_bits(struct reply *, json_t *object, const char *key);

/* An ISO 8601 time in UTC, as microseconds since 1970, or 0 if earlier. */
int64_t field_time(struct reply *, json_t *object, const char *key);

#endif
