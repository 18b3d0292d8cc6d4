#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "db/db.h"
#include "db/pool.h"
#include "db/thread.h"
#include "lib/log.h"

TAILQ_HEAD(tasks, task);

/* Exists while it has a task. */
struct owner {
	TAILQ_ENTRY(owner) entry; /* in line, while any of them waits */
	char *name;
	unsigned running;
	struct tasks waiting;
	size_t waiting_count;
};

struct pool {
	const struct pool_ops *ops;
	unsigned size;
	unsigned share;

	unsigned threads;
	unsigned running;
	size_t waiting;
	struct map owners;
	TAILQ_HEAD(, owner) line;

	/* What the threads share with the loop. */
	pthread_mutex_t lock;
	sem_t work; /* counts "ready", at a system call less than a condition */
	struct tasks ready;
	struct tasks done;
	int bell[2]; /* holds one byte while "done" is not empty */
};

static struct task *
take_ready(struct pool *pool)
{
	struct task *task;

	while (sem_wait(&pool->work) == -1)
		if (errno != EINTR)
			fatal("sem_wait");
	pthread_mutex_lock(&pool->lock);
	task = xcheck(TAILQ_FIRST(&pool->ready));
	TAILQ_REMOVE(&pool->ready, task, entry);
	pthread_mutex_unlock(&pool->lock);
	return task;
}

static void
put_done(struct pool *pool, struct task *task)
{
	bool first;

	pthread_mutex_lock(&pool->lock);
	first = TAILQ_EMPTY(&pool->done);
	TAILQ_INSERT_TAIL(&pool->done, task, entry);
	pthread_mutex_unlock(&pool->lock);
	if (first && write(pool->bell[1], "", 1) != 1)
		fatal("cannot wake the event loop");
}

static void *
work(void *arg)
{
	struct pool *pool = arg;

	for (;;) {
		struct task *task = take_ready(pool);

		pool->ops->run(task);
		put_done(pool, task);
	}
	return NULL;
}

static void
start(struct pool *pool, struct task *task)
{
	task->started = true;
	task->owner->running++;
	if (++pool->running > pool->threads) {
		thread_start(work, pool);
		pool->threads++;
	}
	pthread_mutex_lock(&pool->lock);
	TAILQ_INSERT_TAIL(&pool->ready, task, entry);
	pthread_mutex_unlock(&pool->lock);
	if (sem_post(&pool->work) == -1)
		fatal("sem_post");
}

static void
leave_queue(struct pool *pool, struct task *task)
{
	struct owner *owner = task->owner;

	TAILQ_REMOVE(&owner->waiting, task, entry);
	pool->waiting--;
	if (--owner->waiting_count == 0)
		TAILQ_REMOVE(&pool->line, owner, entry);
}

/* The first in line that is below its share.  Few can be at theirs. */
static struct owner *
next_owner(const struct pool *pool)
{
	struct owner *owner;

	TAILQ_FOREACH(owner, &pool->line, entry)
		if (owner->running < pool->share)
			break;
	return owner;
}

static void
schedule(struct pool *pool)
{
	struct owner *owner;

	while (pool->running < pool->size &&
	    (owner = next_owner(pool)) != NULL) {
		struct task *task = TAILQ_FIRST(&owner->waiting);

		TAILQ_REMOVE(&pool->line, owner, entry);
		TAILQ_INSERT_TAIL(&pool->line, owner, entry);
		leave_queue(pool, task);
		start(pool, task);
	}
}

static void
forget_if_idle(struct pool *pool, struct owner *owner)
{
	if (owner->running > 0 || owner->waiting_count > 0)
		return;
	map_remove(&pool->owners, span_of(owner->name));
	free(owner->name);
	free(owner);
}

static void
collect(evutil_socket_t fd, short what UNUSED, void *arg)
{
	struct tasks done = TAILQ_HEAD_INITIALIZER(done);
	struct pool *pool = arg;
	struct task *task, *next;
	char byte;

	if (read(fd, &byte, 1) != 1)
		fatal("cannot hear the threads");
	pthread_mutex_lock(&pool->lock);
	TAILQ_CONCAT(&done, &pool->done, entry);
	pthread_mutex_unlock(&pool->lock);
	TAILQ_FOREACH_SAFE(task, &done, entry, next) {
		pool->running--;
		task->owner->running--;
		forget_if_idle(pool, task->owner);
		pool->ops->done(task);
	}
	schedule(pool);
}

struct pool *
pool_new(unsigned size, unsigned share, const struct pool_ops *ops)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));
	struct event *bell;

	pool->ops = ops;
	pool->size = size;
	pool->share = share;
	TAILQ_INIT(&pool->line);
	TAILQ_INIT(&pool->ready);
	TAILQ_INIT(&pool->done);
	thread_lock_init(&pool->lock);
	if (sem_init(&pool->work, 0, 0) == -1 ||
	    pipe2(pool->bell, O_CLOEXEC) == -1)
		fatal("cannot make a pool of threads");
	bell = xcheck(event_new(db.base, pool->bell[0], EV_READ | EV_PERSIST,
	    collect, pool));
	if (event_add(bell, NULL) == -1)
		fatalx("cannot listen to the threads");
	return pool;
}

void
pool_submit(struct pool *pool, struct task *task, const char *name)
{
	struct owner *owner = map_get(&pool->owners, span_of(name));

	if (owner == NULL) {
		owner = xcalloc(1, sizeof(*owner));
		owner->name = xstrdup(name);
		TAILQ_INIT(&owner->waiting);
		map_put(&pool->owners, span_of(name), owner);
	}
	*task = (struct task){ .owner = owner };
	TAILQ_INSERT_TAIL(&owner->waiting, task, entry);
	pool->waiting++;
	if (owner->waiting_count++ == 0)
		TAILQ_INSERT_TAIL(&pool->line, owner, entry);
	schedule(pool);
}

void
pool_withdraw(struct pool *pool, struct task *task)
{
	leave_queue(pool, task);
	forget_if_idle(pool, task->owner);
}

unsigned
pool_running(const struct pool *pool)
{
	return pool->running;
}

size_t
pool_waiting(const struct pool *pool)
{
	return pool->waiting;
}

size_t
pool_waiting_for(const struct pool *pool, const char *name)
{
	const struct owner *owner = map_get(&pool->owners, span_of(name));

	return owner != NULL ? owner->waiting_count : 0;
}
