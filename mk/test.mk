# SPDX-License-Identifier: MIT
#
# tests/unit/*.c      cmocka programs, linked with the library's private parts and tests/support/
# tests/cmd/*.sh      the command, as a user runs it
# tests/programs/*.c  what those scripts run; it sees only the public libraries
# tests/bench/*.sh    benchmarks, with their programs in tests/bench/*.c
#
# Programs named mpi-* are built in mpi.mk, and those named peer-* beside their benchmark's rules.

UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/unit/*.c))
COMMAND_TESTS := $(wildcard tests/cmd/*.sh)
# $(call programs,DIR)
programs = $(patsubst %.c,$(O)/%,$(filter-out $(1)/mpi-% $(1)/peer-%,$(wildcard $(1)/*.c)))
TEST_PROGRAMS := $(call programs,tests/programs)
BENCH_PROGRAMS := $(call programs,tests/bench)
LIBSUPPORT := $(O)/obj/libsupport.a

# Tests of code that runs on several threads, for ThreadSanitizer.
THREAD_TESTS = $(filter %-threads,$(UNIT_TESTS))

# ONLY=WORD runs just the test or benchmark files with WORD in their name.
only = $(foreach file,$(1),$(if $(findstring $(or $(ONLY),/),$(file)),$(file)))

RESULTS ?= $(abspath $(O))/results
TEST_ENV = BUILD='$(abspath $(O))' REFERENCE='$(REFERENCE)' SANITIZE='$(SANITIZE)' \
	RESULTS='$(RESULTS)'
SUBMAKE = $(MAKE) --no-print-directory RESULTS='$(RESULTS)'

.PHONY: test-programs check check-user check-threads check-asan check-tsan bench bench-programs

$(O)/obj/tests/unit/%.o $(O)/obj/tests/support/%.o: EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS) -Itests

$(LIBSUPPORT): $(call objects,$(wildcard tests/support/*.c))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) crsT $@ $^

$(UNIT_TESTS): private LIBS += $(LIB_LIBS) -lcmocka $(call rpath,../../lib)
$(UNIT_TESTS): $(O)/%: $(O)/obj/%.o $(LIBSUPPORT) $(LIBINTERNAL) $(LIBEMIT)
	$(link)

$(TEST_PROGRAMS) $(BENCH_PROGRAMS): private LIBS += -ldl -lm $(call rpath,../../lib)
$(TEST_PROGRAMS) $(BENCH_PROGRAMS): $(O)/%: $(O)/obj/%.o $(LIBWAVETAP) $(LIBEMIT)
	$(link)

test-programs: all $(UNIT_TESTS) $(TEST_PROGRAMS)

check-user: test-programs
	$(Q)$(TEST_ENV) tests/run $(call only,$(UNIT_TESTS) $(COMMAND_TESTS))

check-threads: $(THREAD_TESTS)
	$(Q)$(TEST_ENV) tests/run $(call only,$(THREAD_TESTS))

check-asan:
	+$(Q)$(SUBMAKE) O=$(O)/asan SANITIZE=address,undefined CFLAGS='-O1 -g1' check-user

check-tsan:
	+$(Q)$(SUBMAKE) O=$(O)/tsan SANITIZE=thread CFLAGS='-O1 -g1' check-threads

# One after the other, and all of them even if one fails.
CHECKS += check-user check-asan check-tsan
check:
	+$(Q)rm -rf '$(RESULTS)'; status=0; \
	for target in $(CHECKS); do $(SUBMAKE) $$target || status=1; done; \
	$(TEST_ENV) tests/run --total && exit $$status

bench-programs: all $(BENCH_PROGRAMS)

bench: bench-programs
	$(Q)for script in $(call only,$(wildcard tests/bench/*.sh)); do \
		$(TEST_ENV) $$script || exit; \
	done
