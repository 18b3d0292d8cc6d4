#include <sys/socket.h>
#include <sys/un.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/log.h"
#include "parent/service.h"

static int waiter = -1; /* a pipe to the command that was typed */

void
service_detach(void)
{
	int ends[2];
	pid_t pid;
	char byte;

	/* Or whoever waits for one of these to close would wait for ever. */
	closefrom(STDERR_FILENO + 1);
	if (pipe2(ends, O_CLOEXEC) == -1)
		fatal("pipe");
	if ((pid = fork()) == -1)
		fatal("fork");
	if (pid > 0) {
		close(ends[1]);
		_exit(read(ends[0], &byte, 1) == 1 ? 0 : 1);
	}
	close(ends[0]);
	waiter = ends[1];
	if (setsid() == -1 || chdir("/") == -1)
		fatal("cannot detach");
}

/* The protocol of sd_notify(3): a datagram, to a path or an "@" name. */
static void
notify(const char *state)
{
	const char *name = getenv("NOTIFY_SOCKET");
	struct sockaddr_un sun = { .sun_family = AF_UNIX };
	size_t len;
	int fd;

	if (name == NULL)
		return;
	if ((len = strlen(name)) >= sizeof(sun.sun_path)) {
		log_warnx("NOTIFY_SOCKET is too long");
		return;
	}
	memcpy(sun.sun_path, name, len);
	if (name[0] == '@')
		sun.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd == -1 ||
	    sendto(fd, state, strlen(state), 0, (struct sockaddr *)&sun,
		(socklen_t)(offsetof(struct sockaddr_un, sun_path) + len)) ==
		-1)
		log_warn("cannot notify %s", name);
	if (fd != -1)
		close(fd);
}

static void
leave_terminal(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (null == -1 || dup2(null, fd) == -1)
			fatal("/dev/null");
	close(null);
}

void
service_ready(bool verbose)
{
	notify("READY=1");
	if (waiter == -1)
		return;
	leave_terminal();
	log_init(NULL, LOG_TO_SYSLOG, verbose);
	if (write(waiter, "", 1) == -1)
		log_warn("the command that started mcpd did not wait");
	close(waiter);
	waiter = -1;
}

void
service_stopping(void)
{
	notify("STOPPING=1");
}
