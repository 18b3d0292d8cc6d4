/* /healthz, /metrics and net's part of mcpctl status. */
#ifndef NET_MONITOR_H
#define NET_MONITOR_H

#include "net/exchange.h"

enum net_count {
	COUNT_ACCEPTED,
	COUNT_REFUSED,
	COUNT_EVICTED,
	COUNT_HANDSHAKES_FAILED,
	COUNT_ABANDONED,
	NET_COUNTS
};

void monitor_count(enum net_count);
void monitor_reply(unsigned status);

/* Good health lapses unless both auth and db keep reporting it. */
void monitor_set_health(enum proc, bool);

/* Keeps a copy.  False unless the text is whole lines. */
bool monitor_set_metrics(enum proc, struct span) MUST_CHECK;

void monitor_serve_health(struct exchange *);
void monitor_serve_metrics(struct exchange *);
void monitor_status(struct buf *);

#endif
