/*
 * The parent: it reads the config and the secrets, binds, and supervises
 * generations of children.  It parses nothing that came from a client.
 */
#ifndef PARENT_PARENT_H
#define PARENT_PARENT_H

#include "lib/util.h"

/* The command line. */
struct options {
	const char *program;
	const char *file;
	char **macros;
	size_t macro_count;
	bool foreground;
	bool verbose;
};

/* Each gives the exit status. */
int parent_check(const struct options *);
int parent_main(struct options *);

#endif
