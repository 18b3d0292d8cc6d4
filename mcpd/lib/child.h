/*
 * What every child does alike: take its config, secrets and descriptors from
 * the parent, say that it is ready, and run its event loop.
 *
 * A generation ends from net outwards.  net drains and exits; each of the
 * others exits when it loses the sibling that brings it work.
 */
#ifndef LIB_CHILD_H
#define LIB_CHILD_H

#include "conf/conf.h"
#include "lib/imsg.h"
#include "lib/msg.h"

/* What the parent may ask later.  NULL means that it may not. */
struct child_ops {
	void (*serve)(void); /* may be NULL, and is then skipped */
	void (*drain)(void);
	void (*status)(struct buf *); /* adds fields to an open JSON object */
	bool (*call)(void *, const struct imsg *);   /* MSG_CALL */
	bool (*signin)(void *, const struct imsg *); /* MSG_CTL_SIGNIN */
};

struct child {
	enum proc proc;
	struct event_base *base;
	struct conf *conf; /* with this child's secrets; listeners have fds */
	struct imsg_chan *parent;
	int peers[PROCS]; /* for imsg_open(), or -1 */
};

/* Returns without root, with the audit log open, but not yet confined. */
struct child *child_start(enum proc, const struct child_ops *);

/* Once confined and able to serve. */
void child_ready(void);

/* Instead: tells the parent why not, and exits. */
_Noreturn void child_fail(const char *, ...) PRINTF(1, 2);

/* Runs the loop until child_exit(). */
_Noreturn void child_run(void);
_Noreturn void child_exit(void);

/* For imsg_open(), with the peer's enum proc name as arg or any arg at all. */
void child_peer_lost(void *arg, const char *fault);

_Noreturn void net_main(void);
_Noreturn void auth_main(void);
_Noreturn void db_main(enum proc); /* PROC_DB or PROC_WRITER */

#endif
