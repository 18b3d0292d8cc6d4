#include <inttypes.h>

#include "discord/page.h"

#define PAGE 100

/* The types that people and bots write.  The others are system notices. */
enum {
	TYPE_DEFAULT = 0,
	TYPE_REPLY = 19,
	TYPE_CHAT_INPUT_COMMAND = 20,
	TYPE_CONTEXT_MENU_COMMAND = 23
};

/* Where a message has more than its text: a list, and a path in each item. */
static const struct {
	const char *label;
	const char *list;
	const char *within; /* or NULL */
	const char *keys[3];
} extras[] = {
	{ "file", "attachments", NULL, { "filename" } },
	{ "sticker", "sticker_items", NULL, { "name" } },
	{ "embed", "embeds", NULL, { "title", "description" } },
	{ "forwarded", "message_snapshots", "message", { "content" } },
};

static void
add_extra(struct buf *out, const char *label, const json_t *item,
    const char *const *keys)
{
	buf_printf(out, "%s%s:", out->len > 0 ? "\n" : "", label);
	for (; *keys != NULL; keys++) {
		const char *text =
		    json_string_value(json_object_get(item, *keys));

		if (text != NULL)
			buf_printf(out, " %s", text);
	}
}

static const char *
read_attached(struct arena *arena, const json_t *json)
{
	const json_t *poll = json_object_get(json, "poll");
	struct buf out = { 0 };
	const char *text;
	json_t *item;
	size_t i;

	for (size_t e = 0; e < NITEMS(extras); e++) {
		const json_t *list = json_object_get(json, extras[e].list);

		json_array_foreach(list, i, item) {
			if (extras[e].within != NULL)
				item = json_object_get(item, extras[e].within);
			add_extra(&out, extras[e].label, item, extras[e].keys);
		}
	}
	if (json_is_object(poll))
		add_extra(&out, "poll", json_object_get(poll, "question"),
		    (const char *const[]){ "text", NULL });
	text = out.len > 0 ? arena_string(arena, buf_span(&out)) : NULL;
	buf_free(&out);
	return text;
}

/* Whether every field that needs the Message Content intent is empty. */
static bool
is_blank(const struct message *message, const json_t *json)
{
	return *message->body == '\0' && !field_given(json, "poll") &&
	    json_array_size(json_object_get(json, "attachments")) == 0 &&
	    json_array_size(json_object_get(json, "embeds")) == 0 &&
	    json_array_size(json_object_get(json, "components")) == 0;
}

/*
 * A webhook picks a name for each message.  That is part of the message, and
 * must not reach the table of users, which those outside the channel can read.
 */
static void
move_webhook_name(struct arena *arena, struct message *message)
{
	message->attached = arena_printf(arena, "webhook: %s%s%s",
	    message->author->username, message->attached != NULL ? "\n" : "",
	    message->attached != NULL ? message->attached : "");
	message->author->username = message->author->name = "webhook";
}

static void
add_message(struct page *page, struct reply *reply, json_t *json, uint64_t id)
{
	uint32_t type = field_number(reply, json, "type");
	json_t *reference = json_object_get(json, "message_reference");
	bool webhook = field_given(json, "webhook_id");
	struct message *message;

	if (type != TYPE_DEFAULT && type != TYPE_REPLY &&
	    type != TYPE_CHAT_INPUT_COMMAND &&
	    type != TYPE_CONTEXT_MENU_COMMAND)
		return;
	message = ARENA_NEW(&page->arena, struct message);
	message->id = id;
	message->author =
	    person_read(&page->arena, reply, json_object_get(json, "author"));
	message->author->bot |= webhook;
	message->sent = field_time(reply, json, "timestamp");
	if (field_given(json, "edited_timestamp"))
		message->edited = field_time(reply, json, "edited_timestamp");
	/* Forwards and crossposts have a reference too, and answer nothing. */
	if (type == TYPE_REPLY && field_given(reference, "message_id"))
		message->reply_to = field_id(reply, reference, "message_id");
	message->body = field_copy(reply, json, "content", &page->arena);
	message->attached = read_attached(&page->arena, json);
	if (is_blank(message, json)) {
		page->blank = true;
		if (message->attached == NULL) {
			page->hollow |= !message->author->bot;
			return;
		}
	}
	if (webhook)
		move_webhook_name(&page->arena, message);
	/* A bot always gets its own text, and any that mentions it. */
	page->intact |= *message->body != '\0' && !message->author->bot &&
	    json_array_size(json_object_get(json, "mentions")) == 0;
	message->next = page->messages;
	page->messages = message;
	page->count++;
}

enum api_status
page_fetch(struct page *page, struct api *api, const struct channel *channel,
    uint64_t after)
{
	struct reply *reply = api_reply(api);
	enum api_status status;
	json_t *list, *json;
	uint64_t id;
	size_t i;

	status = api_get(api,
	    "/channels/%" PRIu64 "/messages?limit=%d&after=%" PRIu64,
	    channel->id, PAGE, after);
	if (status != API_OK)
		return status;
	page->channel = channel->id;
	page->after = after;
	list = field_array(reply, reply->json, NULL);
	json_array_foreach(list, i, json) {
		if ((id = field_id(reply, json, "id")) <= after)
			reply_fault(reply, "order");
		/* Filed elsewhere, it would have another channel's readers. */
		if (field_id(reply, json, "channel_id") != channel->id)
			reply_fault(reply, "channel_id");
		ids_add(&page->ids, &page->arena, id);
		page->newest = MAXIMUM(page->newest, id);
		add_message(page, reply, json, id);
	}
	/* By itself a short page proves nothing: the limit is a maximum. */
	page->last = page->newest == 0 ||
	    (json_array_size(list) < PAGE && channel->last_message != 0 &&
		page->newest >= channel->last_message);
	return reply_check(reply) == -1 ? API_FAILED : API_OK;
}

void
page_free(struct page *page)
{
	arena_free(&page->arena);
}
