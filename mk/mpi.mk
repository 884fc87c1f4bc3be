# SPDX-License-Identifier: MIT
# The MPI shim, which builds without MPI; the programs named mpi-*, which need it; and `make demo`.

MPICC ?= mpicc
MPIRUN ?= mpirun

# $(call installed,PROGRAM)
installed = $(shell command -v $(1) 2>/dev/null)

MPI_SHIM := $(SHIM_DIR)/libwavetap-mpi.so
MPI_SHIM_SOURCES := $(wildcard lib/mpi/shim/*.c) lib/util/map.c lib/util/error.c lib/util/clock.c
MPI_SHIM_CPPFLAGS := -DEMIT_SONAME='"$(notdir $(LIBEMIT)).$(SOVERSION)"'
# symbols.c counts its own symbols in the System V hash table.
MPI_SHIM_LIBS = $(call shared,$(@F),lib/mpi/shim/shim.map) -Wl,--hash-style=both -ldl

all: $(MPI_SHIM)

# It is loaded into every recorded program, and those have no sanitizer's runtime.
$(MPI_SHIM) $(O)/obj/unsanitized/%.o: SANITIZE_FLAGS :=
$(O)/obj/unsanitized/%.o: EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS) $(MPI_SHIM_CPPFLAGS)
$(O)/obj/unsanitized/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(MPI_SHIM): private LIBS = $(MPI_SHIM_LIBS)
$(MPI_SHIM): $(call objects,$(addprefix unsanitized/,$(MPI_SHIM_SOURCES))) lib/mpi/shim/shim.map
	$(link)

# The MPI tests put this copy into their ranks instead.
ifneq ($(SANITIZE),)
MPI_SANITIZED_SHIM := $(O)/lib/sanitized/$(notdir $(MPI_SHIM))
test-programs: $(MPI_SANITIZED_SHIM)
$(O)/obj/lib/mpi/shim/%.o: EXTRA_CPPFLAGS += $(MPI_SHIM_CPPFLAGS)
$(MPI_SANITIZED_SHIM): private LIBS = $(MPI_SHIM_LIBS)
$(MPI_SANITIZED_SHIM): $(call objects,$(MPI_SHIM_SOURCES)) lib/mpi/shim/shim.map
	$(link)
endif

# $(call mpi_build,WRAPPER): compiles and links the prerequisites, with LIBS.
define mpi_build
	$(call say,MPICC)
	@mkdir -p $(@D)
	$(Q)$(1) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(abspath $(filter-out %.h,$^)) \
		$(LIBS) -lm -ldl
endef

MPI_EXAMPLES := $(patsubst tools/%.c,$(O)/%,$(wildcard tools/examples/mpi-*.c))
MPI_BENCH_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/bench/mpi-*.c))

$(MPI_EXAMPLES): $(O)/%: tools/%.c
	$(call mpi_build,$(MPICC))

$(MPI_BENCH_PROGRAMS): $(O)/%: %.c
	$(call mpi_build,$(MPICC))

MPI_SOLVER_IN_TURNS := $(O)/tests/bench/mpi-solver-in-turns
$(MPI_SOLVER_IN_TURNS): private EXTRA_CPPFLAGS += -include tests/bench/mpi-turns.h
$(MPI_SOLVER_IN_TURNS): tools/examples/mpi-solver.c tests/bench/mpi-turns.h
	$(call mpi_build,$(MPICC))

MPI_TIDY = $(filter $(O)/lint/tools/examples/mpi-% $(O)/lint/tests/programs/mpi-% \
	$(O)/lint/tests/bench/mpi-%,$(TIDY_STAMPS))
$(filter $(O)/lint/lib/mpi/%,$(TIDY_STAMPS)): TIDY_CPPFLAGS = $(MPI_SHIM_CPPFLAGS)
$(MPI_TIDY): TIDY_CPPFLAGS = $(patsubst -I%,-isystem%,$(filter -I%,$(shell $(MPICC) -show)))

ifneq ($(call installed,$(MPICC)),)
all: $(MPI_EXAMPLES)
bench-programs: $(MPI_BENCH_PROGRAMS) $(MPI_SOLVER_IN_TURNS)
endif

# Test programs are built for each MPI that is installed, into $(O)/tests/MPI/. Those named
# mpi-lib-* are shared libraries.
MPI_TEST_NAMES := $(basename $(notdir $(wildcard tests/programs/mpi-*.c))) mpi-solver \
	mpi-solver-on-interposer mpi-solver-with-interposer
MPI_FORTRAN_NAMES := $(if $(call installed,gfortran),$(addprefix mpi-fortran-,0 90 2008))
MPI_TEST_HEADERS := $(wildcard tests/programs/mpi-*.h lib/mpi/*.h) lib/mpi/shim/abi.h

define mpi_test_rules
test-programs: $(addprefix $(O)/tests/$(1)/,$(MPI_TEST_NAMES) $(MPI_FORTRAN_NAMES))

$(O)/tests/$(1)/%: private EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS)
$(O)/tests/$(1)/mpi-lib-%: private LIBS += -shared
$(O)/tests/$(1)/%: tests/programs/%.c $(MPI_TEST_HEADERS)
	$$(call mpi_build,mpicc.$(1))

$(O)/tests/$(1)/mpi-solver-on-interposer: $(O)/tests/$(1)/mpi-lib-interposer
$(O)/tests/$(1)/mpi-solver-with-interposer: tests/programs/mpi-lib-interposer.c
$(addprefix $(O)/tests/$(1)/,$(filter mpi-solver%,$(MPI_TEST_NAMES))): tools/examples/mpi-solver.c
	$$(call mpi_build,mpicc.$(1))

$(O)/tests/$(1)/mpi-fortran-%: tests/programs/mpi-fortran.F90
	$$(call say,MPIF90)
	@mkdir -p $$(@D)
	$(Q)mpif90.$(1) -w $(SANITIZE_FLAGS) -DBINDING=$$* -o $$@ $$<
endef

FOREIGN_MPI := $(O)/tests/mocks/foreign-mpi.so
test-programs: $(FOREIGN_MPI)
$(FOREIGN_MPI): private LIBS = -shared
$(FOREIGN_MPI): $(call objects,tests/mocks/foreign-mpi.c)
	$(link)

SKEWED_CLOCKS := $(O)/tests/mocks/skewed-clocks.so
test-programs: $(SKEWED_CLOCKS)
# It is preloaded into programs that have no sanitizer's runtime.
$(SKEWED_CLOCKS): SANITIZE_FLAGS :=
$(SKEWED_CLOCKS): private LIBS = -shared -ldl
$(SKEWED_CLOCKS): $(call objects,unsanitized/tests/mocks/skewed-clocks.c)
	$(link)

# It writes traces itself, and so is linked like a unit test.
MAKE_JOB := $(O)/tests/generators/make-job
test-programs bench-programs: $(MAKE_JOB)
$(O)/tests/unit/cluster-threads: | $(MAKE_JOB)
$(O)/obj/tests/generators/%.o: EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS)
$(MAKE_JOB): private LIBS += $(LIB_LIBS) $(call rpath,../../lib)
$(MAKE_JOB): $(O)/%: $(O)/obj/%.o $(LIBINTERNAL) $(LIBEMIT)
	$(link)

$(foreach mpi,openmpi mpich,$(if $(call installed,mpicc.$(mpi)), \
	$(eval $(call mpi_test_rules,$(mpi)))))

# Open MPI must be told that it may run as root, on fewer cores than ranks, and without ssh.
DEMO_ENV := OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
	OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_plm_rsh_agent=false

.PHONY: demo
demo: all $(O)/examples/mpi-solver
	$(Q)$(DEMO_ENV) $(WAVETAP) record --force -o $(O)/demo.wavetap -- \
		$(MPIRUN) -n 2 $(O)/examples/mpi-solver
	$(Q)$(WAVETAP) report $(O)/demo.wavetap
	$(Q)$(WAVETAP) export $(O)/demo.wavetap --force -f perfetto -o $(O)/demo.pftrace
	@printf '\nTo see the timeline, open %s at https://ui.perfetto.dev\n' $(O)/demo.pftrace

.PHONY: check-hpcc
check-hpcc: all
	$(Q)$(TEST_ENV) LONG=1 tests/run tests/cmd/cluster-programs.sh
