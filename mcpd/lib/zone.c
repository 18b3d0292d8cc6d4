#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/buf.h"
#include "lib/log.h"
#include "lib/zone.h"

#define MAGIC "TZif"

/* UTC needs no file. */
static bool
is_utc(const char *name)
{
	return name == NULL || strcmp(name, "UTC") == 0;
}

bool
zone_exists(const char *name)
{
	struct buf path = { 0 };
	char magic[sizeof(MAGIC)] = "";
	bool found;
	int fd;

	if (is_utc(name))
		return true;
	if (name[0] == '/' || strchr(name, '.') != NULL)
		return false;
	buf_printf(&path, ZONE_FOLDER "/%s", name);
	fd = open(buf_str(&path), O_RDONLY | O_CLOEXEC);
	buf_free(&path);
	if (fd == -1)
		return false;
	found = read(fd, magic, strlen(MAGIC)) > 0 && strcmp(magic, MAGIC) == 0;
	close(fd);
	return found;
}

void
zone_load(const char *name)
{
	if (setenv("TZ", is_utc(name) ? "UTC0" : name, 1) == -1)
		fatal("setenv");
	tzset();
}

static int64_t
offset_at(int64_t utc)
{
	time_t when = (time_t)utc;
	struct tm tm;

	if (localtime_r(&when, &tm) == NULL)
		fatal("localtime_r");
	return tm.tm_gmtoff;
}

int64_t
zone_from_utc(int64_t utc)
{
	return utc + offset_at(utc);
}

/* The first guess may lie across a change of offset, and the second cannot. */
int64_t
zone_to_utc(int64_t wall)
{
	return wall - offset_at(wall - offset_at(wall));
}
