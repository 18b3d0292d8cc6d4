#include "http_message.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_message(http_parse_reply, FUZZ_INPUT(data, size));
	return 0;
}
