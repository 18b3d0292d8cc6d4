/* What mcpd uses of OpenBSD, from pledge(2), unveil(2) and getsockopt(2). */
#include <sys/types.h>

#undef __linux__
#define __OpenBSD__ 1

int pledge(const char *promises, const char *execpromises);
int unveil(const char *path, const char *permissions);

struct sockpeercred {
	uid_t uid;
	gid_t gid;
	pid_t pid;
};
