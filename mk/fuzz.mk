# make fuzz replays the corpus.  FUZZ_SECONDS=600 then fuzzes each for so long,
# and FUZZERS picks which.

FUZZERS ?= $(basename $(notdir $(wildcard regress/fuzz/*.c)))
FUZZ_SECONDS ?= 0
FUZZ_CC ?= clang

$(O)/bin/%: $(O)/o/regress/fuzz/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer

# What the fuzzer finds stays in the build folder, out of our own corpus.
$(FUZZERS:%=run-fuzzer-%): run-fuzzer-%: $(O)/bin/%
	@mkdir -p $(O)/found/$*
	@$< -artifact_prefix=$(O)/$*- -timeout=20 -print_final_stats=1 \
	    $(if $(filter 0,$(FUZZ_SECONDS)),-runs=0,-max_total_time=$(FUZZ_SECONDS)) \
	    $(O)/found/$* regress/fuzz/corpus/$* >$(O)/$*.log 2>&1 || \
	    { tail -n 60 $(O)/$*.log; exit 1; }
	@echo "$*: $$(grep '^Done' $(O)/$*.log)"

fuzz:
	@scripts/need build fuzz
	$(SUBMAKE) O=$(O)/fuzz CC='$(FUZZ_CC)' CFLAGS='-O1 -g' \
	    SANITIZE=fuzzer-no-link,address,undefined $(FUZZERS:%=run-fuzzer-%)

.PHONY: fuzz $(FUZZERS:%=run-fuzzer-%)
