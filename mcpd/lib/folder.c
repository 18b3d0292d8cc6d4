#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/folder.h"

int
make_parents(const char *path)
{
	char *copy = xstrdup(path), *slash = copy;
	int error = 0;

	while (error == 0 && *slash != '\0' &&
	    (slash = strchr(slash + 1, '/')) != NULL) {
		*slash = '\0';
		if (mkdir(copy, 0755) == -1 && errno != EEXIST)
			error = errno;
		*slash = '/';
	}
	free(copy);
	errno = error;
	return error == 0 ? 0 : -1;
}
