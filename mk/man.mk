# SPDX-License-Identifier: MIT
# Man pages. Each subcommand's is made from its --help, so that the options are written once.

SUBCOMMANDS := $(shell sed -n 's/^\tX(\([a-z]*\)) \\$$/\1/p' tools/wavetap/main.c)
WRITTEN_PAGES := $(patsubst docs/man/%.scd,$(O)/man/%,$(wildcard docs/man/*.scd))
HELP_PAGES := $(SUBCOMMANDS:%=$(O)/man/wavetap-%.1)
MAN_PAGES := $(if $(shell command -v scdoc),$(WRITTEN_PAGES) $(HELP_PAGES))

.PHONY: man
man: $(MAN_PAGES)
test-programs: $(if $(SANITIZE),,man)

$(WRITTEN_PAGES): $(O)/man/%: docs/man/%.scd
	$(call say,MAN)
	@mkdir -p $(@D)
	$(Q)scdoc <$< >$@

$(HELP_PAGES): $(O)/man/wavetap-%.1: $(WAVETAP) tools/help-to-scdoc
	$(call say,MAN)
	@mkdir -p $(@D)
	$(Q)tools/help-to-scdoc $(WAVETAP) $* >$@.scd && scdoc <$@.scd >$@ && rm $@.scd
