/*
 * What the parent keeps on disk: the state folder, auth's part of it, and the
 * audit file.  What fails gives -1, and adds a line to errors.
 */
#ifndef PARENT_STATE_H
#define PARENT_STATE_H

#include <sys/stat.h>

#include "parent/setup.h"

/* Makes the folder if it is absent, and locks it until this process ends. */
int state_lock(const struct setup *, struct buf *errors) MUST_CHECK;

/* Makes the store's folder, and gives it to the children's user. */
int state_prepare_store(const struct setup *, struct buf *errors) MUST_CHECK;

/* A descriptor that appends, for the caller to close. */
int state_open_audit(
    const char *path, struct stat *opened, struct buf *errors) MUST_CHECK;

/* Whether the file has since been rotated or removed. */
bool state_audit_moved(const char *path, const struct stat *opened);

#endif
