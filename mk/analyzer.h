/*
 * For clang-tidy only.  Its analyzer cannot follow a queue's back pointer, so
 * it believes that a removed element is still the first, and is used once
 * freed.
 */
#include <sys/queue.h>

void analyzer_changes(void *);

#undef TAILQ_REMOVE
#define TAILQ_REMOVE(head, elm, field) \
	((void)(elm)->field.tqe_prev, analyzer_changes(head))
#undef LIST_REMOVE
#define LIST_REMOVE(elm, field) analyzer_changes((elm)->field.le_prev)
