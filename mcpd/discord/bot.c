#include "discord/bot.h"
#include "lib/log.h"

/* Each intent has one flag for approved applications and one for small ones. */
#define MEMBERS_FLAGS (1U << 14 | 1U << 15)
#define CONTENT_FLAGS (1U << 18 | 1U << 19)

#define FIX "see that the token is a bot's"

int
bot_id(struct api *api, uint64_t *id)
{
	struct reply *reply = api_reply(api);

	if (api_require(api, api_get(api, "/users/@me"), FIX) == -1)
		return -1;
	*id = field_id(reply, reply->json, "id");
	return reply_check(reply);
}

int
bot_intents(struct api *api, struct intents *intents)
{
	struct reply *reply = api_reply(api);
	uint32_t flags = 0;

	if (api_require(api, api_get(api, "/applications/@me"), FIX) == -1)
		return -1;
	if (field_given(reply->json, "flags"))
		flags = field_number(reply, reply->json, "flags");
	intents->members = (flags & MEMBERS_FLAGS) != 0;
	intents->content = (flags & CONTENT_FLAGS) != 0;
	return reply_check(reply);
}

void
bot_warn_intent(const char *name, const char *consequence)
{
	log_warnx("the bot lacks the %s intent, so %s; turn it on under "
		  "Privileged Gateway Intents on the application's Bot page in "
		  "the Developer Portal",
	    name, consequence);
}
