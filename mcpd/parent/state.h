/*
 * The state folder, and auth's part of it.  What fails gives -1, and adds a
 * line to errors.
 */
#ifndef PARENT_STATE_H
#define PARENT_STATE_H

#include "parent/setup.h"

/* Makes the folder if it is absent, and locks it until this process ends. */
int state_lock(const struct setup *, struct buf *errors) MUST_CHECK;

/* Makes the store's folder, and gives it to the children's user. */
int state_prepare_store(const struct setup *, struct buf *errors) MUST_CHECK;

#endif
