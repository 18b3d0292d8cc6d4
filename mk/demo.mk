# make demo runs one of etc/examples/ on a private MariaDB.

EXAMPLE ?= agency

demo:
	@scripts/need build mariadb
	@echo Building
	@$(SUBMAKE) all
	@MCPD_OBJ=$(O) PYTHONPATH=regress exec $(PYTHON) scripts/demo.py $(EXAMPLE)

.PHONY: demo
