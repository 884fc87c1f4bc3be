# SPDX-License-Identifier: MIT
# libwavetap, libwavetap-emit, the shims' common rules, and the public headers.

LIB_PACKAGES := libzstd libxxhash json-c $(if $(HAVE_LIBUDEV),libudev) $(if $(HAVE_LIBKMOD),libkmod)
LIB_LIBS := $(call package_flags,--libs,$(LIB_PACKAGES)) -ldl -lm

# A system's shim is in lib/SYSTEM/shim/, and so is no part of libwavetap.
LIB_SOURCES := $(filter-out lib/emit/%,$(wildcard lib/*.c lib/*/*.c)) lib/emit/protocol.c
EMIT_SOURCES := $(wildcard lib/emit/*.c) lib/ring/producer.c lib/util/clock.c

LIBWAVETAP := $(O)/lib/libwavetap.so
LIBEMIT := $(O)/lib/libwavetap-emit.so
# For unit tests, which call what the shared library hides.
LIBINTERNAL := $(O)/obj/libwavetap.a
SHIM_DIR := $(O)/lib/wavetap

HEADERS := $(wildcard lib/include/wavetap/*.h kmod/include/wavetap/*.h)

# $(call shared,SONAME,VERSION_SCRIPT)
shared = -shared -Wl,-soname,$(1) -Wl,--version-script,$(2) -Wl,-z,defs

all: $(LIBWAVETAP) $(LIBEMIT) $(addprefix $(O)/include/wavetap/,$(notdir $(HEADERS)))

$(O)/obj/lib/%.o: EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS)

$(LIBWAVETAP).$(SOVERSION): private LIBS = $(call shared,$(@F),lib/libwavetap.map) $(LIB_LIBS) \
	$(call rpath,.)
$(LIBWAVETAP).$(SOVERSION): $(call objects,$(LIB_SOURCES)) $(LIBEMIT) lib/libwavetap.map
	$(link)

# nodelete: its thread destructor and fork handlers outlive a dlclose().
$(LIBEMIT).$(SOVERSION): private LIBS = $(call shared,$(@F),lib/libwavetap.map) \
	-Wl,-z,nodelete,-z,now
$(LIBEMIT).$(SOVERSION): $(call objects,$(EMIT_SOURCES)) lib/libwavetap.map
	$(link)

$(LIBWAVETAP) $(LIBEMIT): %: %.$(SOVERSION)
	$(Q)ln -sf $(<F) $@

$(LIBINTERNAL): $(call objects,$(LIB_SOURCES))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) crsT $@ $^

$(O)/include/wavetap/%.h: lib/include/wavetap/%.h
	$(Q)install -D -m 644 $< $@

$(O)/include/wavetap/%.h: kmod/include/wavetap/%.h
	$(Q)install -D -m 644 $< $@
