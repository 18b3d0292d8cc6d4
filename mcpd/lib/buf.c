#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/buf.h"
#include "lib/log.h"

/* Far beyond any caller's own bound: reaching it is a bug. */
#define BUF_SIZE_MAX ((size_t)1 << 30)

/* Most never grow past this, and malloc hands out such a size cheaply. */
#define BUF_SIZE_MIN 512

void
buf_grow(struct buf *b, size_t more)
{
	if (more >= BUF_SIZE_MAX - b->len)
		fatalx("a buffer grew past its limit");
	b->cap = MAXIMUM(b->len + more + 1, MAXIMUM(b->cap * 2, BUF_SIZE_MIN));
	b->data = xreallocarray(b->data, b->cap, 1);
	b->data[b->len] = '\0';
}

void
buf_add_u64(struct buf *b, uint64_t n)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + n % 10);
		n /= 10;
	} while (n > 0);
	buf_add(b, digits + start, sizeof(digits) - start);
}

void
buf_add_hex(struct buf *b, struct span s)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < s.len; i++) {
		buf_addc(b, digits[(unsigned char)s.p[i] >> 4]);
		buf_addc(b, digits[(unsigned char)s.p[i] & 0xf]);
	}
}

void
buf_printf(struct buf *b, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(b, fmt, ap);
	va_end(ap);
}

void
buf_vprintf(struct buf *b, const char *fmt, va_list ap)
{
	va_list copy;
	char *end;
	int len = 0;

	do {
		end = buf_reserve(b, (size_t)len);
		va_copy(copy, ap);
		len = vsnprintf(end, b->cap - b->len, fmt, copy);
		va_end(copy);
		if (len < 0)
			fatal("vsnprintf");
	} while ((size_t)len >= b->cap - b->len);
	buf_commit(b, (size_t)len);
}

int
buf_read_all(struct buf *b, int fd, size_t max)
{
	const size_t step = 16384;
	size_t start = b->len;
	ssize_t n;

	while ((n = read(fd, buf_reserve(b, step), step)) != 0) {
		if (n == -1 && errno == EINTR)
			continue;
		if (n == -1)
			return -1;
		buf_commit(b, (size_t)n);
		if (b->len - start > max) {
			errno = EFBIG;
			return -1;
		}
	}
	return 0;
}

struct span
buf_span(const struct buf *b)
{
	return (struct span){ buf_str(b), b->len };
}

const char *
buf_str(const struct buf *b)
{
	return b->data != NULL ? b->data : "";
}

void
buf_truncate(struct buf *b, size_t len)
{
	if (len < b->len) {
		b->len = len;
		b->data[len] = '\0';
	}
}

void
buf_consume(struct buf *b, size_t len)
{
	len = MINIMUM(len, b->len);
	if (len > 0) {
		memmove(b->data, b->data + len, b->len - len);
		buf_truncate(b, b->len - len);
	}
}

void
buf_free(struct buf *b)
{
	free(b->data);
	*b = (struct buf){ 0 };
}

void
buf_wipe(struct buf *b)
{
	if (b->data != NULL)
		explicit_bzero(b->data, b->cap);
	buf_free(b);
}
