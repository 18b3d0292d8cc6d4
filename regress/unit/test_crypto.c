#include "lib/crypto.h"
#include "unit.h"

static void
check_digest(struct digest digest, const char *want)
{
	struct buf hex = { 0 };

	buf_add_hex(&hex, digest_span(&digest));
	CHECK_STR(buf_str(&hex), want);
	buf_free(&hex);
}

/* FIPS 180-2's and RFC 4231's examples, and an empty key. */
static void
digests(void)
{
	check_digest(crypto_sha256(SPAN("abc")),
	    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
	check_digest(crypto_hmac_sha256(SPAN("Jefe"),
			 SPAN("what do ya want for nothing?")),
	    "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
	check_digest(crypto_hmac_sha256(span_of(NULL), SPAN("")),
	    "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad");
	CHECK(crypto_equal(SPAN("ab"), SPAN("ab")));
	CHECK(!crypto_equal(SPAN("ab"), SPAN("ac")));
	CHECK(!crypto_equal(SPAN("ab"), SPAN("a")));
}

static void
one_spelling(void)
{
	static const char *const not_url[] = { "Z", "Zh", "Zm9", "Zg==", "+/8",
		"Zm 9v", "Zm9vA" };
	static const char *const not_standard[] = { "Zg",
		"Zg=", "Z===", "====", "-_8=", "Z=g=" };
	struct buf out = { 0 };

	base64url_encode(&out, SPAN("\xfb\xff"));
	base64_encode(&out, SPAN("\xfb\xff"));
	for (size_t i = 0; i < NITEMS(not_url); i++)
		CHECK(!base64url_decode(&out, span_of(not_url[i])));
	for (size_t i = 0; i < NITEMS(not_standard); i++)
		CHECK(!base64_decode(&out, span_of(not_standard[i])));
	CHECK(!base64url_decode(&out, SPAN("Zm9\0")));
	CHECK_STR(buf_str(&out), "-_8+/8=");
	buf_free(&out);
}

static void
round_trips(void)
{
	for (size_t len = 0; len < 100; len++) {
		struct buf bytes = { 0 }, text = { 0 }, back = { 0 };

		while (bytes.len < len)
			buf_addc(&bytes, (char)unit_random(256));
		(len % 2 ? base64_encode : base64url_encode)(&text,
		    buf_span(&bytes));
		CHECK((len % 2 ? base64_decode : base64url_decode)(&back,
		    buf_span(&text)));
		CHECK(span_equal(buf_span(&back), buf_span(&bytes)));
		buf_free(&bytes);
		buf_free(&text);
		buf_free(&back);
	}
}

int
main(void)
{
	digests();
	one_spelling();
	round_trips();
	return unit_done();
}
