# The tests, and the builds that only they use.

# Debian's, since that is the one that sees Debian's pytest.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
SUBMAKE = $(MAKE) --no-print-directory -s -j$(JOBS)

# The black-box tests wait more than they work.
PYTEST = $(PYTHON) -m pytest -q -n $$(($(JOBS) * 2)) --dist loadfile

UNITS = $(patsubst regress/unit/%.c,$(O)/unit/%,$(wildcard regress/unit/test_*.c))
# Programs that the black-box tests run, to reach one layer by itself.
PROBES = $(patsubst regress/probe/%.c,$(O)/probe/%,$(wildcard regress/probe/*.c))

$(O)/unit/%: $(O)/o/regress/unit/%.o $(O)/o/regress/unit/unit.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK)
$(O)/probe/%: $(O)/o/regress/probe/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK)

testable: $(PROGRAMS) $(PROBES)

unit: $(UNITS)
	@set -e; for test in $^; do printf '%s: ' $$test; $$test; done

ASAN = O=$(O)/asan SANITIZE=address,undefined CFLAGS='-O1 -g'
asan:
	$(SUBMAKE) $(ASAN) testable
tsan:
	$(SUBMAKE) O=$(O)/tsan SANITIZE=thread CFLAGS='-O1 -g' testable

regress:
	@scripts/need build mariadb regress
	$(SUBMAKE) testable unit
	MCPD_OBJ=$(O) $(PYTEST) regress
	$(SUBMAKE) $(ASAN) testable unit
	MCPD_OBJ=$(O)/asan $(PYTEST) regress

.PHONY: testable unit asan tsan regress
