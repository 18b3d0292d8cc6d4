/* The audit file, which the parent opens and looks after, and children fill. */
#ifndef PARENT_AUDITFILE_H
#define PARENT_AUDITFILE_H

#include <sys/stat.h>

#include "lib/buf.h"

/* A descriptor that appends; or -1, with a line added to errors. */
int auditfile_open(const char *path, struct stat *opened,
    struct buf *errors) MUST_CHECK;

/*
 * To be called now and then.  Ends a line that a full disk cut short, and gives
 * false if the file has been rotated or removed since it was opened.
 */
bool auditfile_check(const char *path, const struct stat *opened);

#endif
