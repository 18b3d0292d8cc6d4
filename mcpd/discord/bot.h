/* Who the bot is, and which privileged intents its application has. */
#ifndef DISCORD_BOT_H
#define DISCORD_BOT_H

#include "discord/api.h"

struct intents {
	bool members;
	bool content;
};

/* These log why they give -1. */
int bot_id(struct api *, uint64_t *) MUST_CHECK;
int bot_intents(struct api *, struct intents *) MUST_CHECK;

/* Logs that an intent is off, and how to turn it on. */
void bot_warn_intent(const char *name, const char *consequence);

#endif
