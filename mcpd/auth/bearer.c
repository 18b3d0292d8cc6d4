#include "auth/bearer.h"

enum verdict
bearer_identify(UNUSED const char *token, struct identity *identity,
    UNUSED struct waiter *waiter)
{
	identity->fault = "unknown token";
	return VERDICT_BAD;
}
