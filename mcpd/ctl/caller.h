/* Asking the running daemon as any role or person, for tools and call. */
#ifndef CTL_CALLER_H
#define CTL_CALLER_H

#include "ctl/ctl.h"

/* Takes -p, -r and -w from the command line, and leaves optind after them. */
struct caller caller_from_options(int argc, char **argv);

/* The JSON-RPC result, good until the next.  An error ends the program. */
struct span caller_ask(const struct caller *, enum proc, struct ask);

#endif
