/* UTF-8 as RFC 3629 has it: no overlong forms and no surrogates. */
#ifndef LIB_UTF8_H
#define LIB_UTF8_H

#include "lib/buf.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The size of the first character, or 0 if there is no whole one. */
size_t utf8_decode(struct span, uint32_t *code_point);
bool utf8_valid(struct span);

/* A stray byte counts as one character in these. */
size_t utf8_length(struct span);
struct span utf8_head(struct span, size_t characters);

/* At most so many bytes, without splitting a character. */
struct span utf8_cut(struct span, size_t bytes);

struct span utf8_skip_bom(struct span);

/* For logs and terminals: controls and stray bytes become \xNN or \uNNNN. */
void utf8_add_visible(struct buf *, struct span);

/* The same for one character, taken from *rest; gives the bytes put in out. */
#define UTF8_VISIBLE_SIZE 7
size_t utf8_visible(struct span *rest, char out[static UTF8_VISIBLE_SIZE]);

#endif
