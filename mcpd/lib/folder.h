/* Folders that are made when first needed, and paths that are shown. */
#ifndef LIB_FOLDER_H
#define LIB_FOLDER_H

#include "lib/buf.h"

/* Makes the missing folders that lead to a path; or gives -1 and errno. */
int make_parents(const char *path) MUST_CHECK;

/* Adds a path to a command that someone is told to run, escaped for sh(1). */
void add_shell_word(struct buf *, const char *);

#endif
