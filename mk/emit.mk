# SPDX-License-Identifier: MIT
# The peers of tests/bench/emit.sh. OVNI is the prefix of an installed ovni.

EMIT_PEERS := $(if $(shell pkg-config --exists lttng-ust && echo yes),lttng) $(if $(OVNI),ovni)
EMIT_PEERS := $(EMIT_PEERS:%=$(O)/tests/bench/peer-emit-%)

bench-programs: $(EMIT_PEERS)

$(O)/obj/tests/bench/emit-counter.o: EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS)
$(O)/obj/tests/bench/peer-emit-%.o: EXTRA_CPPFLAGS += -Itests

$(O)/tests/bench/peer-emit-lttng: private LIBS = -llttng-ust -llttng-ust-common -ldl
$(O)/tests/bench/peer-emit-ovni: private LIBS = -L$(OVNI)/lib -Wl,-rpath,$(OVNI)/lib -lovni
$(EMIT_PEERS): $(O)/%: $(O)/obj/%.o
	$(link)
