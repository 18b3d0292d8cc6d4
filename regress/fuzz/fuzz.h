/* What a fuzzer defines.  "make fuzz" builds each with libFuzzer. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdlib.h>

#include "lib/buf.h"

/* For what must hold whatever the input. */
#define REQUIRE(condition)        \
	do {                      \
		if (!(condition)) \
			abort();  \
	} while (0)

#define FUZZ_INPUT(data, size) ((struct span){ (const char *)(data), size })

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
