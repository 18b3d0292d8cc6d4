/* A value on its way to a bound parameter.  It borrows its text and items. */
#ifndef SQL_VALUE_H
#define SQL_VALUE_H

#include "lib/buf.h"

enum value_kind {
	VALUE_NULL,
	VALUE_INT, /* booleans too */
	VALUE_UINT,
	VALUE_DECIMAL, /* digits in text, bound so that none is lost */
	VALUE_DOUBLE,
	VALUE_TEXT, /* UTF-8; dates too */
	VALUE_BINARY,
	VALUE_LIST /* never bound itself */
};

struct value {
	enum value_kind kind;
	int64_t i;
	uint64_t u;
	double d;
	struct span text;
	const struct value *items;
	size_t count;
};

#define INT_VALUE(n) ((struct value){ .kind = VALUE_INT, .i = (n) })
#define UINT_VALUE(n) ((struct value){ .kind = VALUE_UINT, .u = (n) })
#define TEXT_VALUE(s) ((struct value){ .kind = VALUE_TEXT, .text = (s) })
#define LIST_VALUE(v, n) \
	((struct value){ .kind = VALUE_LIST, .items = (v), .count = (n) })

#endif
