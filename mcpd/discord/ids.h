/* A list of Discord's ids, in an arena.  NULL is the empty one. */
#ifndef DISCORD_IDS_H
#define DISCORD_IDS_H

#include "lib/arena.h"

struct id {
	struct id *next;
	uint64_t value;
};

void ids_add(struct id **, struct arena *, uint64_t);
bool ids_have(const struct id *, uint64_t);

#endif
