/*
 * The log.  Every message is one line with its control characters made
 * visible, so a caller's text may be logged as it is.  Threads may log.
 */
#ifndef LIB_LOG_H
#define LIB_LOG_H

#include "lib/util.h"

#define LOG_MESSAGE_SIZE 3840 /* a longer message is cut */

enum log_sink {
	LOG_TO_STDERR,
	LOG_TO_SYSLOG,
	LOG_TO_PARENT /* standard error, each line led by "<priority>" */
};

void log_init(const char *process, enum log_sink, bool verbose);

/* A line at a syslog(3) priority, already led by its process's name. */
void log_line(int priority, const char *);

void log_debug(const char *, ...) PRINTF(1, 2);
void log_info(const char *, ...) PRINTF(1, 2);
void log_warnx(const char *, ...) PRINTF(1, 2);
_Noreturn void fatalx(const char *, ...) PRINTF(1, 2);

/* These add errno's text. */
void log_warn(const char *, ...) PRINTF(1, 2);
_Noreturn void fatal(const char *, ...) PRINTF(1, 2);

#endif
