/*
 * The little cryptography that several processes need, all from libcrypto, and
 * base64url without padding.  Any thread may call these, and none fails.
 */
#ifndef LIB_CRYPTO_H
#define LIB_CRYPTO_H

#include "lib/buf.h"

struct digest {
	uint8_t bytes[32];
};

/* Its bytes, good while the digest is. */
struct span digest_span(const struct digest *);

void crypto_random(void *, size_t);
struct digest crypto_sha256(struct span);
struct digest crypto_hmac_sha256(struct span key, struct span);

/* Takes a time that depends only on the lengths. */
bool crypto_equal(struct span, struct span) MUST_CHECK;

void base64url_encode(struct buf *, struct span);

/* Adds nothing and gives false unless the text is what encoding would give. */
bool base64url_decode(struct buf *, struct span) MUST_CHECK;

/* The same for the standard alphabet, with its padding. */
bool base64_decode(struct buf *, struct span) MUST_CHECK;
void base64_encode(struct buf *, struct span);

#endif
