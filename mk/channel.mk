# SPDX-License-Identifier: MIT
# The peer of tests/bench/channel-read.sh.

READ_PEER := $(O)/tests/bench/peer-read-libbpf

bench-programs: $(if $(shell pkg-config --exists libbpf && echo yes),$(READ_PEER))

$(READ_PEER): private LIBS = -lbpf
$(READ_PEER): $(O)/%: $(O)/obj/%.o
	$(link)
