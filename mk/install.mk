# The installed tree, the archive and the wheel: see scripts/install.

PREFIX ?= /usr/local
SOFTWARE_DEVICE ?= 1

version = $(shell sed -n 's/^.define VKML_VERSION "\(.*\)"/\1/p' base/version.h)
archive_suffix := $(if $(filter 0,$(SOFTWARE_DEVICE)),-gpu)
archive = $(BUILD)/vkml-$(version)-linux-$(shell uname -m)$(archive_suffix).tar.gz

# No shell expands the ~ of PREFIX=~/.local where it is quoted.
prefix = $(if $(filter ~ ~/%,$(PREFIX)),$(subst ^~,$(HOME),^$(PREFIX)),$(PREFIX))
destination = $(call quote,$(DESTDIR)$(prefix))
install_env = BUILD=$(BUILD) VERSION=$(version) SONAME=$(soname) SOFTWARE_DEVICE=$(SOFTWARE_DEVICE)

.PHONY: install uninstall dist wheel
install: all
	@$(install_env) scripts/install add $(destination)

uninstall:
	@scripts/install remove $(destination)

dist: all
	@$(install_env) scripts/install pack $(archive)

wheel: all need-fetch
	@$(install_env) scripts/install wheel
