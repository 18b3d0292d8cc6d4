#include "discord/ids.h"

void
ids_add(struct id **list, struct arena *arena, uint64_t value)
{
	struct id *id = ARENA_NEW(arena, struct id);

	id->value = value;
	id->next = *list;
	*list = id;
}

bool
ids_have(const struct id *id, uint64_t value)
{
	while (id != NULL && id->value != value)
		id = id->next;
	return id != NULL;
}
