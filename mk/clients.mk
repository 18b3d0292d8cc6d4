# The tests with outside clients.  Node.js and the npm packages go in a cache.

CLIENTS_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mcpd
CLIENT_TESTS ?= regress/interop

# Debian's is too old for the conformance suite.
$(CLIENTS_CACHE)/node/bin/node:
	@echo 'Installing Node.js 24 in $(CLIENTS_CACHE)/node'
	micromamba create -q -y -p $(CLIENTS_CACHE)/node -c conda-forge nodejs=24

# The stamp is a copy of the list, since a new clone's dates mean nothing.
clients: $(CLIENTS_CACHE)/node/bin/node
	@set -e; npm=$(CLIENTS_CACHE)/npm; \
	cmp -s regress/interop/package.json $$npm/installed && exit; \
	echo "Installing the clients in $$npm"; \
	mkdir -p $$npm; cp regress/interop/package.json $$npm; cd $$npm; \
	PATH=$(CLIENTS_CACHE)/node/bin:$$PATH npm install --loglevel=error \
	    --no-package-lock --no-audit --no-fund; \
	cp package.json installed

interop-clients: clients
	@scripts/need build mariadb regress interop
	$(SUBMAKE) testable
	MCPD_OBJ=$(O) regress/interop/isolate $(PYTEST) $(CLIENT_TESTS)

.PHONY: clients interop-clients
