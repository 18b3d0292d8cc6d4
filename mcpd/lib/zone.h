/* The process's time zone, from the system's zone files. */
#ifndef LIB_ZONE_H
#define LIB_ZONE_H

#include "lib/util.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"

/* The C library takes any unknown name for UTC, so ask first. */
bool zone_exists(const char *name);

/* Before the sandbox and any thread.  NULL is UTC. */
void zone_load(const char *name);

/* Seconds since 1970 from UTC to the zone's wall clock, and back. */
int64_t zone_from_utc(int64_t);
int64_t zone_to_utc(int64_t);

#endif
