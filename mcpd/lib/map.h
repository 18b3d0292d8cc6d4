/*
 * An ordered map from bytes to pointers, as a balanced tree, so that no choice
 * of keys is slow.  It copies keys and borrows values.  A zeroed map is empty.
 */
#ifndef LIB_MAP_H
#define LIB_MAP_H

#include <sys/tree.h>

#include "lib/buf.h"

struct map {
	RB_HEAD(map_tree, map_node) tree;
	size_t count;
};

/* A key made of a number, good while that variable is. */
#define MAP_KEY(variable) \
	((struct span){ (const char *)&(variable), sizeof(variable) })

void *map_get(const struct map *, struct span key); /* NULL if absent */

/* These return the value that the key had, or NULL. */
void *map_put(struct map *, struct span key, void *value);
void *map_remove(struct map *, struct span key);

/* Empties the map, giving each value to release unless that is NULL. */
void map_clear(struct map *, void (*release)(void *));

#endif
