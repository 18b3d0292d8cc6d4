# A sanitizer's runtime wraps crypt(), so the linker takes libcrypt for unneeded
# and leaves the wrapper nothing to call.
ifdef SANITIZE
LDLIBS += -Wl,--no-as-needed -lcrypt
endif
