# SPDX-License-Identifier: MIT

# Joining two loads of what a callee has just stored one by one stalls the CPU, for each message.
$(O)/obj/lib/hostcall/%.o: EXTRA_CFLAGS += -fno-tree-slp-vectorize
