/*
 * What a request's address is worth.  A tunnel ends on a trusted address, and
 * must not lend it to the Internet: so any sign of a proxy forfeits trust.
 */
#ifndef NET_TRUST_H
#define NET_TRUST_H

#include "net/exchange.h"

/* The rule that applies, or else NULL and in *why the reason that none does. */
const struct trust *trust_match(const struct exchange *, const char **why);

/* For limits and the audit log: the peer's, or what a named proxy reports. */
struct addr trust_client_address(const struct exchange *);

#endif
