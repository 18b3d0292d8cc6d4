/* The terms of a condition that must each be true for the whole to be. */
#ifndef SQL_CONDITION_H
#define SQL_CONDITION_H

#include "sql/tokens.h"

/* Hands over those that AND joins, even in parentheses; none in doubt. */
void condition_each_term(const struct tokens *, struct stretch,
    void (*each)(struct stretch, const void *arg), const void *arg);

#endif
