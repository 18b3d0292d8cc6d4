/* mcpd-discord: keeps a copy of a Discord guild in MySQL. */
#include <err.h>

int
main(void)
{
	errx(1, "not built yet");
}
