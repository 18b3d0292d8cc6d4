/* The repair of Discord's JSON: it mends what it should, and harms nothing. */
#include <jansson.h>

#include "discord/repair.h"
#include "fuzz.h"
#include "lib/utf8.h"

static json_t *
load(struct span text, json_error_t *error)
{
	return json_loadb(text.len > 0 ? text.p : "", text.len, JSON_DECODE_ANY,
	    error);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = FUZZ_INPUT(data, size);
	struct buf once = { 0 }, twice = { 0 };
	json_error_t error;
	json_t *json;

	repair_json(&once, input);
	repair_json(&twice, buf_span(&once));
	REQUIRE(utf8_valid(buf_span(&once)));
	REQUIRE(once.len <= 3 * size);
	REQUIRE(span_equal(buf_span(&once), buf_span(&twice)));

	if ((json = load(input, &error)) != NULL)
		REQUIRE(span_equal(buf_span(&once), input));
	json_decref(json);

	/* What is still refused is not refused for its characters. */
	if ((json = load(buf_span(&once), &error)) == NULL) {
		REQUIRE(json_error_code(&error) != json_error_invalid_utf8);
		REQUIRE(json_error_code(&error) != json_error_null_character);
		REQUIRE(!span_starts(span_of(error.text), "invalid Unicode '"));
	}
	json_decref(json);
	buf_free(&once);
	buf_free(&twice);
	return 0;
}
