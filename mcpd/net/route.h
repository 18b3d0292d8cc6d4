/* What every request must pass, and which part of net then answers it. */
#ifndef NET_ROUTE_H
#define NET_ROUTE_H

#include "net/exchange.h"

void route(struct exchange *);

#endif
