#include <arpa/inet.h>
#include <string.h>

#include "lib/addr.h"
#include "lib/log.h"

static struct addr
from_ipv4(const void *bytes)
{
	struct addr a = { .family = AF_INET };

	memcpy(a.bytes, bytes, sizeof(struct in_addr));
	return a;
}

static struct addr
from_ipv6(const struct in6_addr *in6)
{
	struct addr a = { .family = AF_INET6 };

	if (IN6_IS_ADDR_V4MAPPED(in6))
		return from_ipv4(in6->s6_addr + 12);
	memcpy(a.bytes, in6->s6_addr, sizeof(a.bytes));
	return a;
}

bool
addr_parse(struct addr *a, struct span s)
{
	struct addr_text text = { 0 };
	struct in6_addr in6;
	struct in_addr in;

	if (s.len == 0 || s.len >= sizeof(text.s) || span_has(s, '\0'))
		return false;
	memcpy(text.s, s.p, s.len);
	if (inet_pton(AF_INET, text.s, &in) == 1)
		*a = from_ipv4(&in);
	else if (inet_pton(AF_INET6, text.s, &in6) == 1)
		*a = from_ipv6(&in6);
	else
		return false;
	return true;
}

bool
addr_from_sockaddr(struct addr *a, const struct sockaddr *sa)
{
	const struct sockaddr_in6 *sin6 = (const void *)sa;
	const struct sockaddr_in *sin = (const void *)sa;

	if (sa->sa_family == AF_INET)
		*a = from_ipv4(&sin->sin_addr);
	else if (sa->sa_family == AF_INET6)
		*a = from_ipv6(&sin6->sin6_addr);
	else
		return false;
	return true;
}

socklen_t
addr_to_sockaddr(const struct addr *a, uint16_t port,
    struct sockaddr_storage *ss)
{
	struct sockaddr_in6 *sin6 = (void *)ss;
	struct sockaddr_in *sin = (void *)ss;

	memset(ss, 0, sizeof(*ss));
	if (a->family == AF_INET) {
		sin->sin_family = AF_INET;
		sin->sin_port = htons(port);
		memcpy(&sin->sin_addr, a->bytes, sizeof(sin->sin_addr));
		return sizeof(*sin);
	}
	sin6->sin6_family = AF_INET6;
	sin6->sin6_port = htons(port);
	memcpy(&sin6->sin6_addr, a->bytes, sizeof(sin6->sin6_addr));
	return sizeof(*sin6);
}

struct addr_text
addr_text(const struct addr *a)
{
	struct addr_text text = { "local" };

	if (a->family != AF_UNSPEC &&
	    inet_ntop(a->family, a->bytes, text.s, sizeof(text.s)) == NULL)
		fatal("inet_ntop");
	return text;
}

unsigned
addr_bits(const struct addr *a)
{
	return a->family == AF_INET ? 32 : 128;
}

bool
addr_equal(const struct addr *a, const struct addr *b)
{
	return a->family == b->family &&
	    memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

bool
addr_is_loopback(const struct addr *a)
{
	static const struct addr ipv6 = { AF_INET6, { [15] = 1 } };

	return a->family == AF_INET ? a->bytes[0] == 127 : addr_equal(a, &ipv6);
}

bool
addr_is_any(const struct addr *a)
{
	const struct addr any = { .family = a->family };

	return addr_equal(a, &any);
}

struct addr
addr_mask(const struct addr *a, unsigned prefix)
{
	struct addr masked = { .family = a->family };
	unsigned bits;

	for (size_t i = 0; i < sizeof(a->bytes) && prefix > 0; i++) {
		bits = MINIMUM(prefix, 8);
		masked.bytes[i] = (uint8_t)(a->bytes[i] & (0xff00U >> bits));
		prefix -= bits;
	}
	return masked;
}

bool
addr_within(const struct addr *a, const struct addr *net, unsigned prefix)
{
	struct addr ours = addr_mask(a, prefix),
		    theirs = addr_mask(net, prefix);

	return addr_equal(&ours, &theirs);
}

struct addr
addr_site(const struct addr *a)
{
	return addr_mask(a, MINIMUM(addr_bits(a), 64));
}
