# make interop: MySQL 8.4, Oracle's client library, other people's clients, and
# the builds that need more than "make regress" installs.

MYSQL_HOME = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mcpd/mysql
ORACLE_LIB = $(abspath $(O))/oracle/lib

interop:
	@scripts/need build mariadb regress mysql interop deb
	$(SUBMAKE) testable
	@$(MAKE) --no-print-directory interop-mysql interop-oracle \
	    interop-threads interop-clients

interop-mysql:
	MCPD_DB=mysql MCPD_OBJ=$(O) $(PYTEST) regress

# The library is linked from a folder of its own, or its OpenSSL would come too.
interop-oracle:
	mkdir -p $(ORACLE_LIB)
	ln -sf $(MYSQL_HOME)/lib/libmysqlclient.so* $(ORACLE_LIB)
	$(SUBMAKE) O=$(O)/oracle MYSQL_CFLAGS='-I$(MYSQL_HOME)/include/mysql' \
	    MYSQL_LIBS='-L$(ORACLE_LIB) -Wl,-rpath,$(ORACLE_LIB) -lmysqlclient' \
	    testable
	MCPD_DB=mysql MCPD_OBJ=$(O)/oracle $(PYTEST) regress -m client_library

interop-threads: tsan
	MCPD_OBJ=$(O)/tsan $(PYTEST) regress -m threads

.PHONY: interop interop-mysql interop-oracle interop-threads
