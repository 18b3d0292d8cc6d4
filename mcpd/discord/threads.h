/* The lists that take a request for each channel.  Failures are logged. */
#ifndef DISCORD_THREADS_H
#define DISCORD_THREADS_H

#include "discord/guild.h"

/* Adds the archived threads of every readable channel. */
int threads_fetch_archived(struct guild *, struct api *) MUST_CHECK;

/* Fills in who is in each private thread. */
int threads_fetch_members(struct guild *, struct api *) MUST_CHECK;

#endif
