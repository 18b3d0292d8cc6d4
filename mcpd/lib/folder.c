#include <sys/stat.h>

#include <ctype.h>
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

void
add_shell_word(struct buf *out, const char *word)
{
	for (const char *c = word; *c != '\0'; c++) {
		if (isascii((unsigned char)*c) && !isalnum((unsigned char)*c) &&
		    strchr("/._-", *c) == NULL)
			buf_addc(out, '\\');
		buf_addc(out, *c);
	}
}
