/* Folders that are made when first needed. */
#ifndef LIB_FOLDER_H
#define LIB_FOLDER_H

#include "lib/util.h"

/* Makes the missing folders that lead to a path; or gives -1 and errno. */
int make_parents(const char *path) MUST_CHECK;

#endif
