# Compiles what differs on OpenBSD, against declarations.  It has never been
# run there.

openbsd-check:
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -Werror -fsyntax-only \
	    -include regress/openbsd/declarations.h \
	    $$(grep -rlE --include='*.c' '__OpenBSD__|__linux__' mcpd)

lint: openbsd-check

.PHONY: openbsd-check
