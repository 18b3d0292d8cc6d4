/* IP addresses and networks.  An IPv4-mapped address is always held as IPv4. */
#ifndef LIB_ADDR_H
#define LIB_ADDR_H

#include <sys/socket.h>

#include <netinet/in.h>

#include "lib/buf.h"

struct addr {
	uint8_t family;	   /* AF_INET, AF_INET6, or zero for "local" */
	uint8_t bytes[16]; /* the unused ones are zero */
};

struct addr_text {
	char s[INET6_ADDRSTRLEN];
};

bool addr_parse(struct addr *, struct span) MUST_CHECK;
bool addr_from_sockaddr(struct addr *, const struct sockaddr *) MUST_CHECK;
socklen_t addr_to_sockaddr(const struct addr *, uint16_t port,
    struct sockaddr_storage *);
struct addr_text addr_text(const struct addr *);

unsigned addr_bits(const struct addr *); /* 32 or 128 */
bool addr_equal(const struct addr *, const struct addr *);
bool addr_is_loopback(const struct addr *);
bool addr_is_any(const struct addr *);
struct addr addr_mask(const struct addr *, unsigned prefix);
bool addr_within(const struct addr *, const struct addr *net, unsigned prefix);

/* What one stranger controls: an IPv4 address, or an IPv6 /64. */
struct addr addr_site(const struct addr *);

#endif
