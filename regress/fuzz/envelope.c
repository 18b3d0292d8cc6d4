/*
 * The input is four header values, a line each and empty if absent, and then a
 * body.  What goes on must be fit for auth, and every reply must be JSON.
 */
#include "fuzz.h"
#include "lib/jsonr.h"
#include "lib/utf8.h"
#include "net/envelope.h"

static struct span
take_field(struct span *input)
{
	struct span line = span_field(input, '\n');

	return line.len > 0 ? line : span_of(NULL);
}

/* As leniently as jansson can, which then keeps the last of repeated keys. */
static json_t *
load(struct span text, json_error_t *why)
{
	return json_loadb(text.len > 0 ? text.p : "", text.len,
	    JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, why);
}

/* Gives NULL only for the two kinds of valid JSON that jansson cannot hold. */
static json_t *
must_load(struct span text)
{
	json_error_t why;
	json_t *json = load(text, &why);

	REQUIRE(json != NULL ||
	    json_error_code(&why) == json_error_numeric_overflow ||
	    json_error_code(&why) == json_error_null_byte_in_key);
	return json;
}

/* The two parsers agree, but for our bounds and a NUL that jansson misses. */
static void
check_verdict(struct span body)
{
	struct buf error = { 0 };

	if (jr_check(body, &error))
		json_decref(must_load(body));
	else if (!span_has(body, '\0') && strstr(error.data, " over ") == NULL)
		REQUIRE(load(body, NULL) == NULL);
	buf_free(&error);
}

/* The text that was cut out must be the value that jansson saw there. */
static void
check_arguments(struct span arguments, struct span body)
{
	json_t *cut = must_load(arguments), *whole = must_load(body);

	REQUIRE(span_starts(arguments, "{"));
	REQUIRE(whole == NULL || json_is_array(whole) ||
	    json_equal(cut,
		json_object_get(json_object_get(whole, "params"),
		    "arguments")));
	json_decref(cut);
	json_decref(whole);
}

static void
check_ask(const struct ask *ask, struct span body)
{
	struct msg_request request = { *ask };
	struct buf packed = { 0 };

	REQUIRE(ask->method != MCP_ADMIT && utf8_valid(span_of(ask->client)));
	if (ask->arguments.len > 0)
		check_arguments(ask->arguments, body);
	msg_request_pack(&packed, &request);
	REQUIRE(msg_request_unpack(buf_span(&packed), &request));
	buf_free(&packed);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span body = FUZZ_INPUT(data, size);
	struct envelope envelope = { 0 };
	struct envelope_fields fields;
	struct buf reply = { 0 };

	fields.version = take_field(&body);
	fields.method = take_field(&body);
	fields.name = take_field(&body);
	fields.agent = take_field(&body);
	check_verdict(body);
	envelope_parse(&envelope, body, &fields);
	REQUIRE(envelope.count <= ENVELOPE_BATCH_MAX);
	for (size_t i = 0; i < envelope.count; i++) {
		if (envelope.rpcs[i].answer.len > 0)
			continue;
		check_ask(&envelope.rpcs[i].ask, body);
		rpc_answer(&envelope.rpcs[i], false, SPAN("{}"));
	}
	if (envelope_reply(&envelope, &reply) != 202)
		json_decref(must_load(buf_span(&reply)));
	buf_free(&reply);
	envelope_free(&envelope);
	return 0;
}
