/*
 * The config, through a bundle so that no file is touched.  A form feed starts
 * the next file: mcpd.conf, then a.conf, then prompts/a.md.
 */
#include "conf/conf.h"
#include "fuzz.h"
#include "lib/pack.h"
#include "lib/utf8.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const files[] = { "f/mcpd.conf", "f/a.conf",
		"f/prompts/a.md" };
	struct span rest = FUZZ_INPUT(data, size);
	struct buf bundle = { 0 }, errors = { 0 };
	struct conf *conf;

	pack_string(&bundle, "/mcpd.conf");
	pack_string(&bundle, "/");
	pack_string(&bundle, "/state");
	pack_u64(&bundle, 0);
	for (size_t i = 0; i < NITEMS(files); i++) {
		pack_string(&bundle, files[i]);
		pack_span(&bundle, span_field(&rest, '\f'));
	}
	pack_string(&bundle, "d/prompts");
	pack_span(&bundle, SPAN("a.md/"));

	conf = conf_unbundle(buf_span(&bundle), &errors);
	REQUIRE((conf == NULL) == (errors.len > 0));
	REQUIRE(utf8_valid(buf_span(&errors)));
	REQUIRE(!span_has(buf_span(&errors), '\033'));
	conf_free(conf);
	buf_free(&bundle);
	buf_free(&errors);
	return 0;
}
