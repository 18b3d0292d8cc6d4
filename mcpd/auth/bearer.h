/* Turning a bearer token into a caller. */
#ifndef AUTH_BEARER_H
#define AUTH_BEARER_H

#include "auth/wait.h"
#include "conf/signin.h"

enum verdict {
	VERDICT_GOOD,
	VERDICT_BAD,
	VERDICT_UNCHECKED, /* our failure: neither allowed nor signed out */
	VERDICT_WAIT
};

struct identity {
	char name[PERSON_NAME_MAX + 1];
	char person[PERSON_NAME_MAX + 1]; /* or empty */
	const struct role *role;
	enum door door;
	bool may_write;
	const char *fault; /* a literal: why the verdict is bad */
};

/*
 * With VERDICT_WAIT, the waiter is resumed when it is worth asking again.  It
 * may be NULL, to learn only whether there would be a wait.
 */
enum verdict bearer_identify(
    const char *token, struct identity *, struct waiter *);

#endif
