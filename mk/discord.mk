# mcpd-discord's own code is not in the archive.
$(O)/bin/discord_repair: $(O)/o/regress/fuzz/discord_repair.o \
    $(O)/o/mcpd/discord/repair.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer
