#include <stdlib.h>
#include <string.h>

#include "lib/map.h"

struct map_node {
	RB_ENTRY(map_node) entry;
	struct span key;
	void *value;
	char bytes[];
};

static int
compare_keys(struct span a, struct span b)
{
	if (a.len != b.len)
		return a.len < b.len ? -1 : 1;
	return a.len == 0 ? 0 : memcmp(a.p, b.p, a.len);
}

static int
compare_nodes(const struct map_node *a, const struct map_node *b)
{
	return compare_keys(a->key, b->key);
}

RB_GENERATE_INTERNAL(map_tree, map_node, entry, compare_nodes, UNUSED static)

/* RB_FIND would need a tree that is not const. */
static struct map_node *
find(const struct map *map, struct span key)
{
	struct map_node *node = RB_ROOT(&map->tree);
	int order;

	while (node != NULL && (order = compare_keys(key, node->key)) != 0)
		node = order < 0 ? RB_LEFT(node, entry) : RB_RIGHT(node, entry);
	return node;
}

void *
map_get(const struct map *map, struct span key)
{
	const struct map_node *node = find(map, key);

	return node != NULL ? node->value : NULL;
}

void *
map_put(struct map *map, struct span key, void *value)
{
	struct map_node *node = xreallocarray(NULL, 1, sizeof(*node) + key.len),
			*present;

	if (key.len > 0)
		memcpy(node->bytes, key.p, key.len);
	node->key = (struct span){ node->bytes, key.len };
	node->value = value;
	if ((present = RB_INSERT(map_tree, &map->tree, node)) == NULL) {
		map->count++;
		return NULL;
	}
	value = present->value;
	present->value = node->value;
	free(node);
	return value;
}

static void *
remove_node(struct map *map, struct map_node *node)
{
	void *value = node->value;

	RB_REMOVE(map_tree, &map->tree, node);
	map->count--;
	free(node);
	return value;
}

void *
map_remove(struct map *map, struct span key)
{
	struct map_node *node = find(map, key);

	return node != NULL ? remove_node(map, node) : NULL;
}

void
map_clear(struct map *map, void (*release)(void *))
{
	struct map_node *node;
	void *value;

	while ((node = RB_MIN(map_tree, &map->tree)) != NULL) {
		value = remove_node(map, node);
		if (release != NULL)
			release(value);
	}
}
