# SPDX-License-Identifier: MIT
#
# tests/fuzz/*.c are linked twice: with libFuzzer for `make fuzz`, and with a main() that replays
# tests/fuzz/corpus/ for `make check-asan`.

FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang

FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SUPPORT := $(call objects,$(addprefix tests/fuzz/support/,entry.c outputs.c parts.c))
FUZZERS := $(addprefix $(O)/fuzzers/,$(FUZZ_NAMES))
FUZZ_REPLAYS := $(addprefix $(O)/tests/fuzz/,$(FUZZ_NAMES))
FUZZ_SEED := $(O)/tests/fuzz/seed

.PHONY: fuzz fuzzers run-fuzzers fuzz-coverage fuzz-replays

$(O)/obj/tests/fuzz/%.o: EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS) -Itests
# Only the product's code is to guide the fuzzer.
$(FUZZ_SUPPORT): EXTRA_CFLAGS += $(if $(findstring fuzzer,$(SANITIZE)),-fno-sanitize=fuzzer-no-link)

FUZZ_LIBRARY := $(call objects,$(filter-out $(LIB_SOURCES),$(EMIT_SOURCES))) $(LIBINTERNAL)
FUZZ_PARTS := $(FUZZ_SUPPORT) $(FUZZ_LIBRARY)

$(FUZZERS): private LIBS += -fsanitize=fuzzer $(LIB_LIBS)
$(FUZZERS): $(O)/fuzzers/%: $(O)/obj/tests/fuzz/%.o $(FUZZ_PARTS)
	$(link)

$(FUZZ_REPLAYS): private LIBS += $(LIB_LIBS)
$(FUZZ_REPLAYS): $(O)/%: $(O)/obj/%.o $(call objects,tests/fuzz/support/replay.c) $(FUZZ_PARTS)
	$(link)

$(O)/fuzzers/texts $(O)/tests/fuzz/texts: $(call objects,lib/ovni/shim/json.c lib/ovni/shim/value.c)

$(FUZZ_SEED): private LIBS += $(LIB_LIBS)
$(FUZZ_SEED): $(call objects,tests/fuzz/support/seed.c tests/fuzz/support/parts.c) $(FUZZ_LIBRARY)
	$(link)

ifneq ($(findstring address,$(SANITIZE)),)
test-programs: $(FUZZ_REPLAYS)
COMMAND_TESTS += $(FUZZ_REPLAYS)
endif
test-programs: $(FUZZ_SEED)

fuzz:
	+$(Q)$(SUBMAKE) -k O=$(O)/fuzz CC=$(FUZZ_CC) SANITIZE=address,undefined,fuzzer-no-link \
		CFLAGS='-O1 -g1 -Wno-unknown-warning-option' run-fuzzers

fuzzers: $(FUZZERS)
run-fuzzers: $(addsuffix .run,$(call only,$(FUZZERS)))
$(O)/fuzzers/%.run: $(O)/fuzzers/%
	$(Q)tests/fuzz/run $< $(FUZZ_SECONDS)

# The lines that each corpus reaches, with what `make fuzz` has added to it.
fuzz-coverage:
	+$(Q)$(SUBMAKE) O=$(O)/coverage CFLAGS='-O0 --coverage' fuzz-replays
	$(Q)tests/fuzz/coverage $(O) $(notdir $(call only,$(FUZZERS)))

fuzz-replays: $(FUZZ_REPLAYS)
