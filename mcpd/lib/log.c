#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/utf8.h"

/* Nothing here allocates, so that running out of memory can be logged. */
#define LINE_SIZE 4096 /* a pipe takes this much in one piece */

static const char *log_process;
static enum log_sink log_sink = LOG_TO_STDERR;
static bool log_verbose;

void
log_init(const char *process, enum log_sink sink, bool verbose)
{
	log_process = process;
	log_sink = sink;
	log_verbose = verbose;
	if (sink == LOG_TO_SYSLOG)
		openlog(NULL, LOG_PID | LOG_NDELAY, LOG_DAEMON);
}

static void
write_line(const char *line, size_t len)
{
	/* A log that cannot be written has nowhere to say so. */
	while (write(STDERR_FILENO, line, len) == -1 && errno == EINTR)
		continue;
}

void
log_line(int priority, const char *text)
{
	char line[LINE_SIZE];
	struct span rest = span_of(text);
	size_t len = 0;
	int saved_errno = errno;

	if (log_sink == LOG_TO_PARENT) {
		line[len++] = '<';
		line[len++] = (char)('0' + (priority & LOG_PRIMASK));
		line[len++] = '>';
	}
	while (rest.len > 0 && len + UTF8_VISIBLE_SIZE < sizeof(line))
		len += utf8_visible(&rest, line + len);
	if (log_sink == LOG_TO_SYSLOG) {
		syslog(priority, "%.*s", (int)len, line);
	} else {
		line[len++] = '\n';
		write_line(line, len);
	}
	errno = saved_errno;
}

static void PRINTF(3, 0)
    log_format(int priority, int error, const char *fmt, va_list ap)
{
	char message[LOG_MESSAGE_SIZE], line[LINE_SIZE];
	int saved_errno = errno;

	if (vsnprintf(message, sizeof(message), fmt, ap) < 0)
		message[0] = '\0';
	if (snprintf(line, sizeof(line), "%.64s%s%s%s%.128s",
		log_process != NULL ? log_process : "",
		log_process != NULL ? ": " : "", message,
		error != 0 ? ": " : "", error != 0 ? strerror(error) : "") > 0)
		log_line(priority, line);
	errno = saved_errno;
}

#define LOG_ARGUMENTS(priority, error)                \
	do {                                          \
		va_list ap;                           \
                                                      \
		va_start(ap, fmt);                    \
		log_format(priority, error, fmt, ap); \
		va_end(ap);                           \
	} while (0)

void
log_debug(const char *fmt, ...)
{
	if (log_verbose)
		LOG_ARGUMENTS(LOG_DEBUG, 0);
}

void
log_info(const char *fmt, ...)
{
	LOG_ARGUMENTS(LOG_INFO, 0);
}

void
log_warnx(const char *fmt, ...)
{
	LOG_ARGUMENTS(LOG_WARNING, 0);
}

void
log_warn(const char *fmt, ...)
{
	LOG_ARGUMENTS(LOG_WARNING, errno);
}

/* These skip exit handlers, which are not safe while other threads run. */
_Noreturn void
fatalx(const char *fmt, ...)
{
	LOG_ARGUMENTS(LOG_CRIT, 0);
	_exit(1);
}

_Noreturn void
fatal(const char *fmt, ...)
{
	LOG_ARGUMENTS(LOG_CRIT, errno);
	_exit(1);
}
