/*
 * A thread for work that blocks, done in the order given.  It starts with its
 * first job, and lasts as long as the process.
 */
#ifndef AUTH_WORKER_H
#define AUTH_WORKER_H

struct worker;

/* Before the sandbox, since it makes a pipe. */
struct worker *worker_new(void);

/* Calls work on the thread, and then done on the loop. */
void worker_run(struct worker *, void (*work)(void *), void (*done)(void *),
    void *arg);

#endif
