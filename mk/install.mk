# SPDX-License-Identifier: MIT
# make install, make uninstall. docs/install.md describes the variables.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UDEVDIR ?= $(PREFIX)/lib/udev
UNITDIR ?= $(PREFIX)/lib/systemd/system
DKMSDIR ?= $(DATADIR)/wavetap/dkms
MODULEDIR = /lib/modules/$(KERNEL_RELEASE)/updates/wavetap

# Only there do udev and systemd look, so an install elsewhere leaves the system alone.
SYSTEM_WIDE = $(filter /usr /usr/ /usr/local /usr/local/,$(PREFIX))
# $(call switch,WORD): tells the running system, if this install is its own.
switch = $(if $(SYSTEM_WIDE),$(if $(DESTDIR),,tools/systemd/switch $(1)))
MODULES ?= $(SYSTEM_WIDE)
KERNEL_HEADERS = $(wildcard /lib/modules/$(KERNEL_RELEASE)/build/Makefile)

LIBRARIES := $(LIBWAVETAP) $(LIBEMIT)
SHIMS = $(MPI_SHIM) $(OVNI_SHIM) $(ASCEND_SHIM)
DOCDIR = $(DATADIR)/doc/wavetap

define newline


endef

# Some shells leave the ~ of PREFIX=~/.local as it is.
$(foreach dir,PREFIX DESTDIR,$(if $(filter ~ ~/%,$(firstword $($(dir)))), \
	$(eval override $(dir) := $$(HOME)$$(patsubst ~%,%,$$($(dir))))))

# Each of these takes a folder and files. A file's ".in" is no part of its installed name.
installed_name = '$(DESTDIR)$(1)/$(patsubst %.in,%,$(notdir $(2)))'
copy = $(if $(2),$(Q)install -D -m 644 -t '$(DESTDIR)$(1)' $(2))
fill = $(foreach file,$(2),$(Q)$(FILL) $(file) | \
	install -D -m 644 /dev/stdin $(call installed_name,$(1),$(file))$(newline))
remove = $(Q)rm -f $(foreach file,$(2),$(call installed_name,$(1),$(file)))

# A program that is linked outside the loader's own folders must be told the way.
PC_RPATH = $(if $(RPATH),$(if $(filter /usr /usr/,$(PREFIX)),, -Wl$(comma)-rpath$(comma)"$${libdir}"))
comma := ,
FILL = sed $(foreach name,VERSION PREFIX BINDIR LIBDIR INCLUDEDIR DOCDIR PC_RPATH, \
	-e 's|@$(name)@|$(subst &,\&,$($(name)))|g')

# $(call contents,COPY,FILL): what is installed as it is, and what is filled in first.
define contents
	$(call $(1),$(LIBDIR),$(LIBRARIES:=.$(SOVERSION)))
	$(call $(1),$(LIBDIR)/wavetap,$(SHIMS))
	$(call $(1),$(INCLUDEDIR)/wavetap,$(HEADERS))
	$(call $(2),$(LIBDIR)/pkgconfig,$(wildcard lib/*.pc.in))
	$(call $(1),$(UDEVDIR)/rules.d,tools/udev/70-wavetap.rules)
	$(call $(2),$(UNITDIR),$(wildcard tools/systemd/*.service.in))
	$(call $(1),$(PREFIX)/lib/sysusers.d,tools/systemd/wavetap.conf)
	$(call $(2),$(DKMSDIR),tools/dkms/dkms.conf.in)
	$(call $(1),$(DKMSDIR),Kbuild tools/dkms/keep-symbols)
	$(call $(1),$(DKMSDIR)/kmod,$(wildcard kmod/Kbuild kmod/*.[ch]))
	$(call $(1),$(DKMSDIR)/kmod/include/wavetap,$(wildcard kmod/include/wavetap/*))
	$(call $(1),$(DOCDIR),README.md)
	$(call $(1),$(DOCDIR)/docs,$(wildcard docs/*.md))
	$(call $(1),$(DOCDIR)/docs/benchmarks,$(wildcard docs/benchmarks/*.md))
	$(call $(1),$(DOCDIR)/examples,$(wildcard tools/examples/*.c))
	$(call $(1),$(DOCDIR)/examples/edu,$(EDU_SOURCES))
	$(call $(1),$(DATADIR)/bash-completion/completions,$(COMPLETION))
	$(foreach page,$(MAN_PAGES),$(call $(1),$(DATADIR)/man/man$(subst .,,$(suffix $(page))),$(page))
	)
endef

COMPLETION := $(if $(wildcard tools/completion/wavetap.bash),$(O)/completion/wavetap)
$(O)/completion/wavetap: tools/completion/wavetap.bash
	$(Q)install -D -m 644 $< $@

.PHONY: install install-files install-modules uninstall

install: install-files
	+$(Q)$(if $(MODULES),$(if $(KERNEL_HEADERS),$(SUBMAKE) install-modules,echo "$(NO_HEADERS)"))
	$(Q)$(call switch,on)

NO_HEADERS = Linux $(KERNEL_RELEASE) has no headers here, so the modules are left out: \
	no kinds fence and sched, and no shared channels.

# The command is linked once more, because the way from it to its library is known only now.
.SECONDEXPANSION:
install-files: private LIBS = $(COMMAND_LIBS) -Wl,-rpath-link,$(O)/lib \
	$(call rpath,$(shell realpath -m --relative-to='$(DESTDIR)$(BINDIR)' '$(DESTDIR)$(LIBDIR)'))
install-files: $(COMMAND_OBJECTS) $(LIBRARIES) $(COMPLETION) $$(SHIMS) $$(MAN_PAGES) missing-features
	$(call contents,copy,fill)
	$(Q)chmod 755 '$(DESTDIR)$(DKMSDIR)/keep-symbols'
	$(foreach name,$(notdir $(LIBRARIES)), \
		$(Q)ln -sf $(name).$(SOVERSION) '$(DESTDIR)$(LIBDIR)/$(name)'$(newline))
	$(Q)umask 022 && mkdir -p '$(DESTDIR)$(BINDIR)' && $(CC) $(ALL_CFLAGS) $(LDFLAGS) \
		-o '$(DESTDIR)$(BINDIR)/wavetap' $(COMMAND_OBJECTS) $(LIBWAVETAP) -Wl,--as-needed $(LIBS)

# A driver that provides channels is linked against Module.symvers.
MODULE_FILES = $(addprefix $(O)/kmod/$(KERNEL_RELEASE)/,wavetap.ko wavetap_host.ko) \
	$(O)/kbuild/$(KERNEL_RELEASE)/Module.symvers
DEPMOD = $(if $(DESTDIR),true,PATH=$$PATH:/sbin depmod $(KERNEL_RELEASE))

install-modules: modules
	$(call copy,$(MODULEDIR),$(MODULE_FILES))
	$(Q)$(DEPMOD)

OWN_FOLDERS = '$(DESTDIR)$(LIBDIR)/wavetap' '$(DESTDIR)$(INCLUDEDIR)/wavetap' '$(DESTDIR)$(DOCDIR)' \
	'$(DESTDIR)$(DKMSDIR)' '$(DESTDIR)$(DATADIR)/wavetap'

uninstall:
	$(Q)$(call switch,off)
	$(call contents,remove,remove)
	$(call remove,$(LIBDIR),$(LIBRARIES))
	$(call remove,$(BINDIR),wavetap)
	$(Q)for dir in $(OWN_FOLDERS); do [ ! -d "$$dir" ] || find "$$dir" -type d -empty -delete; done
	$(Q)$(if $(MODULES),[ ! -d '$(DESTDIR)$(MODULEDIR)' ] || \
		{ rm -r '$(DESTDIR)$(MODULEDIR)' && $(DEPMOD); })
	$(Q)$(call switch,gone)
