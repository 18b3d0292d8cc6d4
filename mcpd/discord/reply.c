#include <string.h>

#include "discord/repair.h"
#include "discord/reply.h"
#include "lib/date.h"
#include "lib/log.h"

void
reply_load(struct reply *reply, struct span body)
{
	struct buf text = { 0 };

	repair_json(&text, body);
	json_decref(reply->json);
	/* A sender picks a message's nonce, which may fit no integer. */
	reply->json =
	    json_loadb(buf_str(&text), text.len, JSON_DECODE_INT_AS_REAL, NULL);
	reply->fault = NULL;
	buf_free(&text);
}

void
reply_fault(struct reply *reply, const char *field)
{
	if (reply->fault == NULL)
		reply->fault = field != NULL ? field : "list";
}

int
reply_check(const struct reply *reply)
{
	if (reply->fault == NULL)
		return 0;
	log_warnx("GET %s: the reply's %s is not as Discord documents it",
	    reply->path, reply->fault);
	return -1;
}

static json_t *
field(json_t *object, const char *key)
{
	return key != NULL ? json_object_get(object, key) : object;
}

bool
field_given(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return value != NULL && !json_is_null(value);
}

json_t *
field_array(struct reply *reply, json_t *object, const char *key)
{
	json_t *value = field(object, key);

	if (json_is_array(value))
		return value;
	reply_fault(reply, key);
	return NULL;
}

static const char *
field_text(struct reply *reply, json_t *object, const char *key)
{
	const char *text = json_string_value(field(object, key));

	if (text != NULL)
		return text;
	reply_fault(reply, key);
	return "";
}

const char *
field_copy(struct reply *reply, json_t *object, const char *key,
    struct arena *arena)
{
	return arena_string(arena, span_of(field_text(reply, object, key)));
}

bool
field_flag(struct reply *reply, json_t *object, const char *key)
{
	const json_t *value = field(object, key);

	if (!json_is_boolean(value))
		reply_fault(reply, key);
	return json_is_true(value);
}

uint32_t
field_number(struct reply *reply, json_t *object, const char *key)
{
	const json_t *value = field(object, key);
	double number = json_number_value(value);

	if (json_is_number(value) && number >= 0 && number <= UINT32_MAX &&
	    number == (uint32_t)number)
		return (uint32_t)number;
	reply_fault(reply, key);
	return 0;
}

uint64_t
field_id(struct reply *reply, json_t *object, const char *key)
{
	uint64_t id;

	if (span_to_u64(span_of(field_text(reply, object, key)), &id) &&
	    id > 0 && id <= INT64_MAX)
		return id;
	reply_fault(reply, key);
	return 0;
}

uint64_t
field_bits(struct reply *reply, json_t *object, const char *key)
{
	const char *text = field_text(reply, object, key);
	uint64_t bits = 0;

	if (*text == '\0' || text[strspn(text, "0123456789")] != '\0') {
		reply_fault(reply, key);
		return 0;
	}
	/* Wrapping round loses only the high bits. */
	for (; *text != '\0'; text++)
		bits = bits * 10 + (uint64_t)(*text - '0');
	return bits & INT64_MAX;
}

int64_t
field_time(struct reply *reply, json_t *object, const char *key)
{
	const char *text = field_text(reply, object, key);
	const char *zone = text + strcspn(text, "+Z");
	int64_t us;

	if ((strcmp(zone, "+00:00") == 0 || strcmp(zone, "Z") == 0) &&
	    datetime_parse((struct span){ text, (size_t)(zone - text) }, &us))
		return MAXIMUM(us, 0);
	reply_fault(reply, key);
	return 0;
}
