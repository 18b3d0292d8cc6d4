/*
 * Exact sums of the numbers that MySQL prints.  A zeroed sum is 0.  It has
 * room for any DECIMAL, and takes a billion additions.  A double loses what it
 * has past the 45th place.
 */
#ifndef LIB_SUM_H
#define LIB_SUM_H

#include "lib/buf.h"

#define SUM_LIMBS 15

struct sum {
	int64_t limbs[SUM_LIMBS]; /* least first, each with its own sign */
};

/* False, with nothing added, for no number or one of over 81 whole digits. */
bool sum_add_text(struct sum *, struct span) MUST_CHECK;

void sum_add(struct sum *, const struct sum *);
void sum_subtract(struct sum *, const struct sum *);

/* As a JSON number with no exponent and no trailing zeros. */
void sum_print(struct buf *, const struct sum *);

double sum_to_double(const struct sum *);

#endif
