/* Being a service: leaving the terminal, and telling who waits how it goes. */
#ifndef PARENT_SERVICE_H
#define PARENT_SERVICE_H

#include "lib/util.h"

/*
 * Returns in a new session.  The command that was typed waits, and exits 0 at
 * service_ready() or 1 if the daemon ends before it.
 */
void service_detach(void);

/* From here a detached daemon logs to syslog. */
void service_ready(bool verbose);
void service_stopping(void);

#endif
