# SPDX-License-Identifier: MIT
# The screen of `wavetap top`. Without ncurses, it prints one period after the other.

HAVE_NCURSES ?= $(call have,ncursesw)

ifneq ($(HAVE_NCURSES),)
NCURSES_CPPFLAGS := -DHAVE_NCURSES -DNCURSES_WIDECHAR=1 $(call package_flags,--cflags-only-I,ncursesw)
COMMAND_LIBS += $(call package_flags,--libs,ncursesw)
TIDY_CPPFLAGS += $(NCURSES_CPPFLAGS)
$(O)/obj/tools/wavetap/screen.o: EXTRA_CPPFLAGS += $(NCURSES_CPPFLAGS)
endif
