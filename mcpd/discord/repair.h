/*
 * Discord sends what its users typed, half a surrogate pair included, and
 * jansson would refuse the whole reply for it.
 */
#ifndef DISCORD_REPAIR_H
#define DISCORD_REPAIR_H

#include "lib/buf.h"

/*
 * Adds JSON text with U+FFFD for each lone surrogate, escaped NUL and byte that
 * is not UTF-8.  All else is left for the parser to judge.
 */
void repair_json(struct buf *, struct span);

#endif
