// SPDX-License-Identifier: MIT
/* Names what links libovni, so that a report can say which of them stayed silent. */
#include <errno.h>
#include <link.h>

#include "ovni/shim/shim.h"

#define CLIENTS_MAX 16

struct clients {
	const char *paths[CLIENTS_MAX];
	size_t count;
};

static bool needs_us(const ElfW(Dyn) * dynamic, ElfW(Addr) base)
{
	ElfW(Addr) strings = 0;

	for (const ElfW(Dyn) *entry = dynamic; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_STRTAB)
			strings = entry->d_un.d_ptr;
	/* The loader relocates the address only where it can write. */
	if (strings < base)
		strings += base;

	for (const ElfW(Dyn) *entry = dynamic; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED &&
		    !strcmp((const char *)(strings + entry->d_un.d_val), WT_SHIM_SONAME))
			return true;
	return false;
}

static int collect(struct dl_phdr_info *object, size_t size, void *context)
{
	struct clients *clients = context;

	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &object->dlpi_phdr[i];

		if (header->p_type == PT_DYNAMIC &&
		    needs_us((const void *)(object->dlpi_addr + header->p_vaddr),
			     object->dlpi_addr))
			clients->paths[clients->count++] =
				*object->dlpi_name ? object->dlpi_name : program_invocation_name;
	}
	return clients->count == CLIENTS_MAX;
}

/* At the start, in case the process is killed, and at the end, for what it has loaded since. */
__attribute__((constructor, destructor)) static void name_clients(void)
{
	struct clients clients = { 0 };

	/* Afterwards: defining may load a library, which the walk's lock forbids. */
	dl_iterate_phdr(collect, &clients);
	for (size_t i = 0; i < clients.count; i++)
		wt_shim_define_text(WT_OVNI_DEFINE_CLIENT, clients.paths[i]);
}
