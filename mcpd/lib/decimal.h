/*
 * Numbers as text, so that no digit is lost.  The plain form has no exponent,
 * no needless zero and no "-0".
 */
#ifndef LIB_DECIMAL_H
#define LIB_DECIMAL_H

#include "lib/buf.h"

/* As MySQL's DECIMAL. */
#define DECIMAL_DIGITS_MAX 65
#define DECIMAL_SCALE_MAX 30

struct decimal {
	char s[sizeof("-0.") + DECIMAL_DIGITS_MAX];
};

/* From JSON's form, leading zeros allowed; false if it would not fit. */
bool decimal_parse(struct span, struct decimal *plain) MUST_CHECK;

/* Orders two numbers in the plain form, as strcmp(3) does. */
int decimal_compare(const char *, const char *);

#endif
