// SPDX-License-Identifier: MIT
/*
 * Keeps a process from seeing MPI functions that only the shim has, and brings
 * Fortran in.
 *
 * - The shim's symbols have a hidden version. The dynamic linker binds calls to
 *   it, but dlsym() passes it over. Those that the process has are uncovered, for
 *   an interposer in the program that looks for the next definition.
 * - A weak reference that the shim alone has satisfied is set back to NULL.
 * - Fortran bindings that call PMPI_* are pointed at the shim, which then gets
 *   C handles and needs no Fortran wrappers.
 */
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mpi/shim/shim.h"

struct object {
	const struct dl_phdr_info *info;
	const Elf64_Dyn *dynamic;
	const Elf64_Sym *symbols;
	const char *names;
};

struct process {
	bool has_mpi;
	const void *fortran; /* an address in the bindings, or NULL */
};

/* A sanitized program would refuse to start with any library preloaded before its runtime. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

static const Elf64_Phdr *segment_at(const struct dl_phdr_info *info, uint32_t type,
				    const void *address)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];

		if (segment->p_type == type &&
		    (uintptr_t)address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

static uintptr_t value_of(const struct object *object, int64_t tag)
{
	for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The dynamic linker has added the base, unless the section is read-only. */
static void *address_of(const struct object *object, int64_t tag)
{
	uintptr_t value = value_of(object, tag), base = object->info->dlpi_addr;

	return (void *)(value && value < base ? base + value : value);
}

/* Where the system forbids the write, things stay as they are. */
static void overwrite(const struct object *object, void *at, const void *value, size_t size)
{
	const Elf64_Phdr *segment = segment_at(object->info, PT_LOAD, at);
	uintptr_t page_size = (uintptr_t)getpagesize();
	char *page = (char *)((uintptr_t)at & ~(page_size - 1));
	int protection = PROT_READ;

	if (!segment)
		return;
	if (segment->p_flags & PF_X)
		protection |= PROT_EXEC;
	if (segment->p_flags & PF_W &&
	    !segment_at(object->info, PT_GNU_RELRO, page + page_size - 1))
		protection |= PROT_WRITE;
	if (mprotect(page, page_size, protection | PROT_WRITE))
		return;
	memcpy(at, value, size);
	mprotect(page, page_size, protection);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static void uncover_symbols(const struct object *shim)
{
	const uint32_t *hash = address_of(shim, DT_HASH); /* its second word counts the symbols */
	Elf64_Versym *versions = address_of(shim, DT_VERSYM), global = VER_NDX_GLOBAL;

	for (uint32_t i = 0; hash && versions && i < hash[1]; i++) {
		const char *name = shim->names + shim->symbols[i].st_name;

		if (starts_with(name, "MPI_") && dlsym(RTLD_NEXT, name))
			overwrite(shim, &versions[i], &global, sizeof(global));
	}
}

static void mend_reference(const struct object *object, const Elf64_Rela *relocation,
			   bool is_fortran)
{
	const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
	void *slot = (void *)(object->info->dlpi_addr + relocation->r_offset);
	const char *name = object->names + symbol->st_name;
	wt_mpi_function *function = NULL;

	if (symbol->st_shndx != SHN_UNDEF)
		return;
	if (is_fortran && starts_with(name, "PMPI_")) {
		function = wt_mpi_fortran_entry(name);
		if (function)
			overwrite(object, slot, &function, sizeof(function));
	} else if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && starts_with(name, "MPI_") &&
		   !dlsym(RTLD_DEFAULT, name) && !dlsym(RTLD_NEXT, name)) {
		overwrite(object, slot, &function, sizeof(function));
	}
}

static void mend_references(const struct object *object, int64_t table, int64_t size, size_t first,
			    bool is_fortran)
{
	const Elf64_Rela *relocations = address_of(object, table);
	size_t count = relocations ? value_of(object, size) / sizeof(*relocations) : 0;

	for (size_t i = first; i < count; i++)
		mend_reference(object, &relocations[i], is_fortran);
}

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
	const struct process *process = data;
	struct object object = { .info = info };
	bool is_fortran = process->fortran && segment_at(info, PT_LOAD, process->fortran);

	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			object.dynamic = (void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
	if (!object.dynamic)
		return 0;
	object.symbols = address_of(&object, DT_SYMTAB);
	object.names = address_of(&object, DT_STRTAB);
	if (!object.symbols || !object.names)
		return 0;

	if (process->has_mpi && object.dynamic == _DYNAMIC)
		uncover_symbols(&object);
	/* The relative relocations come first, and have no symbols. */
	mend_references(&object, DT_RELA, DT_RELASZ, value_of(&object, DT_RELACOUNT), is_fortran);
	if (is_fortran)
		mend_references(&object, DT_JMPREL, DT_PLTRELSZ, 0, true);
	return 0;
}

static __attribute__((constructor)) void mend_symbols(void)
{
	struct process process = { .has_mpi = dlsym(RTLD_NEXT, "MPI_Init") };

	if (process.has_mpi)
		process.fortran = dlsym(RTLD_NEXT, "pmpi_init_");
	dl_iterate_phdr(visit, &process);
	dlerror(); /* Failed look-ups are not the program's business. */
}
