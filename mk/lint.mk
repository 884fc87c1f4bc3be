# SPDX-License-Identifier: MIT
# Formatting and static checks. clang-tidy sees a file again only when it has changed.

tree = $(shell find kmod lib tests tools .ci -type f $(1) | sort)

C_FILES = $(call tree,-name '*.[ch]' ! -name '*.mod.c')
SHELL_FILES = $(shell grep -lE '^\#(!.*sh| shellcheck shell=.*)$$' \
	$(call tree,! -name '*.[ch]' ! -path 'tests/fixtures/*'))
# Kernel code has sparse and W=1 instead.
TIDY_FILES := $(filter-out kmod/% tests/kmod/% tools/examples/edu/%,$(call tree,-name '*.c'))
TIDY_STAMPS := $(TIDY_FILES:%=$(O)/lint/%.ok)

.PHONY: lint lint-format lint-tidy lint-shell format

lint: lint-format lint-shell lint-tidy

format:
	$(Q)clang-format -i $(C_FILES)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	$(Q)shellcheck -x $(SHELL_FILES)

lint-tidy: $(TIDY_STAMPS)

$(TIDY_STAMPS): $(O)/lint/%.ok: % .clang-tidy
	$(call say,TIDY)
	@mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- -std=gnu11 $(PUBLIC_CPPFLAGS) $(PRIVATE_CPPFLAGS) -Itests \
		$(TIDY_CPPFLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@
