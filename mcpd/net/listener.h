/* Accepting connections, within the limits on how many there are. */
#ifndef NET_LISTENER_H
#define NET_LISTENER_H

void listeners_init(void); /* before the sandbox */
void listeners_start(void);

/* The parent keeps the sockets, so whoever waits goes to the next net. */
void listeners_close(void);

#endif
