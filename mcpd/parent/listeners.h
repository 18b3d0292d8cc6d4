/*
 * The listening sockets.  They are the parent's and outlive generations, so a
 * client that connects during a reload or after a crash waits in the backlog.
 * What fails gives -1, and adds a line to errors.
 */
#ifndef PARENT_LISTENERS_H
#define PARENT_LISTENERS_H

#include "conf/conf.h"

/* Binds those that are new, and sets each listener's fd, which stays ours. */
int listeners_bind(struct conf *, struct buf *errors) MUST_CHECK;

/* Until this, a new one refuses connections. */
int listeners_listen(const struct conf *, struct buf *errors) MUST_CHECK;

/* Closes those that this config has no use for; with NULL, all. */
void listeners_keep(const struct conf *);

#endif
