# SPDX-License-Identifier: MIT
# The screen of `wavetap top`. Without ncurses, it prints one period after the other.

HAVE_NCURSES ?= $(shell pkg-config --exists ncursesw && echo 1)

ifneq ($(HAVE_NCURSES),)
NCURSES_CPPFLAGS := -DHAVE_NCURSES -DNCURSES_WIDECHAR=1 $(shell pkg-config --cflags-only-I ncursesw)
COMMAND_LIBS += $(shell pkg-config --libs ncursesw)
TIDY_CPPFLAGS += $(NCURSES_CPPFLAGS)
$(O)/obj/tools/wavetap/screen.o: EXTRA_CPPFLAGS += $(NCURSES_CPPFLAGS)
endif
