#include <sys/socket.h>

#include <errno.h>
#include <string.h>

#include "lib/peer.h"

int
peer_address(struct sockaddr_un *sun, const char *path)
{
	*sun = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlcpy(sun->sun_path, path, sizeof(sun->sun_path)) >=
	    sizeof(sun->sun_path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	return 0;
}

int
peer_identify(int fd, struct peer *peer)
{
#ifdef __OpenBSD__
	struct sockpeercred credentials;
#else
	struct ucred credentials;
#endif
	socklen_t len = sizeof(credentials);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &len) == -1)
		return -1;
	*peer = (struct peer){ credentials.uid, credentials.pid };
	return 0;
}
