/* SPDX-License-Identifier: MIT */
/* The MPI shim's events, for generators. Each supplies add() and put_declaration(). */
#ifndef TESTS_MPI_EVENTS_H
#define TESTS_MPI_EVENTS_H

#include <stdio.h>

#include <wavetap/emit.h>
#include <wavetap/uapi.h>

#include "mpi/calls.h"
#include "mpi/records.h"

#define COMPLETED (WT_MPI_CALL_COUNT + WT_MPI_COMPLETED)

static void put_declaration(const struct wavetap_declaration *declaration);

#define ADD(label, event, ...)                                            \
	add(WAVETAP_EVENT_TYPE(label, event), (int32_t[]){ __VA_ARGS__ }, \
	    sizeof((int32_t[]){ __VA_ARGS__ }))

static void declare(uint32_t label, uint32_t event, uint32_t role, const char *name)
{
	struct wavetap_declaration declaration = { WAVETAP_EVENT_TYPE(label, event), role };

	snprintf(declaration.name, sizeof(declaration.name), "%s", name);
	put_declaration(&declaration);
}

#define DECLARE(name)                                                         \
	(declare(CALL_##name, WAVETAP_PUSH, WAVETAP_ROLE_PUSH, "MPI_" #name), \
	 declare(CALL_##name, WAVETAP_POP, WAVETAP_ROLE_POP, "MPI_" #name))

#endif
