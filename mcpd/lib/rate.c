#include <sys/queue.h>

#include <stdlib.h>
#include <string.h>

#include "lib/crypto.h"
#include "lib/map.h"
#include "lib/rate.h"

/* One key's calls within the window. */
struct rate_key {
	TAILQ_HEAD(, rate_call) calls;
	uint32_t count;
	size_t len;
	char name[sizeof(struct digest)];
};

struct rate_call {
	TAILQ_ENTRY(rate_call) in_table;
	TAILQ_ENTRY(rate_call) in_key;
	struct rate_key *key;
	int64_t expires;
};

/* Calls expire in the order that they came, so nothing is ever searched for. */
struct rate_table {
	struct rate rate;
	struct map keys;
	TAILQ_HEAD(, rate_call) calls;
	size_t count;
};

struct rate_table *
rate_table_new(struct rate rate)
{
	struct rate_table *table = xcalloc(1, sizeof(*table));

	table->rate = rate;
	TAILQ_INIT(&table->calls);
	return table;
}

static void
expire(struct rate_table *table, int64_t now)
{
	struct rate_call *call;

	while ((call = TAILQ_FIRST(&table->calls)) != NULL &&
	    call->expires <= now) {
		struct rate_key *key = call->key;

		TAILQ_REMOVE(&table->calls, call, in_table);
		TAILQ_REMOVE(&key->calls, call, in_key);
		table->count--;
		free(call);
		if (--key->count == 0)
			free(map_remove(&table->keys,
			    (struct span){ key->name, key->len }));
	}
}

void
rate_table_free(struct rate_table *table)
{
	if (table == NULL)
		return;
	expire(table, INT64_MAX);
	free(table);
}

/* A long key is kept as its hash, which is longer than any key kept whole. */
static struct span
shorten(struct span key, struct digest *hash)
{
	if (key.len < sizeof(*hash))
		return key;
	*hash = crypto_sha256(key);
	return digest_span(hash);
}

static unsigned
seconds_left(const struct rate_call *call, int64_t now)
{
	int64_t left = call->expires - now;

	return (unsigned)((left + USEC_PER_SEC - 1) / USEC_PER_SEC);
}

unsigned
rate_wait(struct rate_table *table, struct span name, int64_t now)
{
	struct digest hash;
	const struct rate_key *key;

	if (table->rate.count == 0)
		return 0;
	expire(table, now);
	key = map_get(&table->keys, shorten(name, &hash));
	if (key != NULL && key->count >= table->rate.count)
		return seconds_left(TAILQ_FIRST(&key->calls), now);

	/* To forget a call instead would let a flood of keys lift the limit. */
	if (table->count >= MAXIMUM(RATE_CALLS_MAX, table->rate.count))
		return seconds_left(TAILQ_FIRST(&table->calls), now);
	return 0;
}

void
rate_count(struct rate_table *table, struct span name, int64_t now)
{
	struct digest hash;
	struct rate_key *key;
	struct rate_call *call;

	if (table->rate.count == 0)
		return;
	expire(table, now);
	name = shorten(name, &hash);
	if ((key = map_get(&table->keys, name)) == NULL) {
		key = xcalloc(1, sizeof(*key));
		TAILQ_INIT(&key->calls);
		key->len = name.len;
		if (name.len > 0)
			memcpy(key->name, name.p, name.len);
		map_put(&table->keys, name, key);
	}
	call = xcalloc(1, sizeof(*call));
	call->key = key;
	call->expires = now + table->rate.seconds * USEC_PER_SEC;
	TAILQ_INSERT_TAIL(&table->calls, call, in_table);
	TAILQ_INSERT_TAIL(&key->calls, call, in_key);
	table->count++;
	key->count++;
}
