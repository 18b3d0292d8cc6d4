/*
 * A bounded pool of threads, started as they are needed.  Each owner may have
 * only its share of them; its other tasks wait, and owners take turns.  Only
 * the loop's thread may call these.  Tasks are the caller's memory.
 */
#ifndef DB_POOL_H
#define DB_POOL_H

#include <sys/queue.h>

#include "lib/buf.h"

struct task {
	TAILQ_ENTRY(task) entry;
	struct owner *owner;
	bool started;
};

struct pool_ops {
	void (*run)(struct task *);  /* on a thread */
	void (*done)(struct task *); /* then on the loop */
};

struct pool *pool_new(unsigned size, unsigned share, const struct pool_ops *);

void pool_submit(struct pool *, struct task *, const char *owner);

/* Takes back a task; false if it has started. */
bool pool_withdraw(struct pool *, struct task *) MUST_CHECK;

struct pool_load {
	unsigned running;
	size_t waiting;
};

struct pool_load pool_load(struct pool *);
size_t pool_waiting_for(struct pool *, const char *owner);

#endif
