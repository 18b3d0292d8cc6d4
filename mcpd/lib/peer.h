/* The two ends of a UNIX-domain socket.  What fails gives -1 and errno. */
#ifndef LIB_PEER_H
#define LIB_PEER_H

#include <sys/types.h>
#include <sys/un.h>

#include "lib/util.h"

struct peer {
	uid_t uid;
	pid_t pid;
};

int peer_address(struct sockaddr_un *, const char *path) MUST_CHECK;

/* Who is at the other end, as the kernel noted when the two connected. */
int peer_identify(int fd, struct peer *) MUST_CHECK;

#endif
