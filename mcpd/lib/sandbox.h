/*
 * Confinement: pledge and unveil on OpenBSD, seccomp and Landlock on Linux.
 * Name what the process needs, then enter, before any thread or outside input.
 * Without a promise it can compute, and use the descriptors that it has.
 */
#ifndef LIB_SANDBOX_H
#define LIB_SANDBOX_H

#include "lib/util.h"

enum sandbox_promise {
	SANDBOX_ACCEPT = 1 << 0,  /* accept on listeners that it has */
	SANDBOX_THREADS = 1 << 1, /* start threads */
	SANDBOX_TCP = 1 << 2,	  /* connect, to the ports named */
	SANDBOX_UNIX = 1 << 3,	  /* connect, to the sockets named */
	SANDBOX_DNS = 1 << 4,	  /* look names up */
	SANDBOX_READ = 1 << 5,	  /* read the files named */
	SANDBOX_STORE = 1 << 6	  /* keep SQLite files in the folder named */
};

/* Each of these adds its promise. */
void sandbox_allow_port(uint16_t);
void sandbox_allow_socket(const char *path);
void sandbox_allow_read(const char *path);
void sandbox_allow_store(const char *folder);

/* Ends the process if it cannot be confined. */
void sandbox_enter(unsigned promises);

/* For status, as "seccomp, Landlock 6". */
const char *sandbox_name(void);

#endif
