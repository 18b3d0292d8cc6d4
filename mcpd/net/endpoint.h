/*
 * /mcp.  The credential comes first: whoever lacks a good one learns nothing
 * but 401, and has no body read.
 */
#ifndef NET_ENDPOINT_H
#define NET_ENDPOINT_H

#include "net/exchange.h"

void endpoint_serve(struct exchange *);

#endif
