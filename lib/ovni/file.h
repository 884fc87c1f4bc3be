/* SPDX-License-Identifier: MIT */
/* A stream's file, read through a small window, and what a first pass over it finds. */
#ifndef WT_OVNI_FILE_H
#define WT_OVNI_FILE_H

#include "input/input.h"
#include "ovni/format.h"
#include "util/array.h"

struct wt_ovni_file {
	const char *path;
	int fd;		  /* or -1 */
	bool stays_open;  /* between reads */
	int error;	  /* the errno of the last read that failed */
	size_t read_size; /* at least this much is read at once */
	uint64_t base;	  /* the offset of the window */
	struct wt_buffer window;
};

/*
 * Moves the window so that it holds @size bytes at @offset, as far as the file
 * has them. Returns how many bytes from @offset on it holds, which are at *@data.
 */
size_t wt_ovni_file_peek(struct wt_ovni_file *file, uint64_t offset, size_t size,
			 const uint8_t **data);
/* What wt_ovni_file_event() does if the window may not hold the event. */
const uint8_t *wt_ovni_file_load_event(struct wt_ovni_file *file, uint64_t offset);
/* Gives back the descriptor and the window. The file may be read again. */
void wt_ovni_file_release(struct wt_ovni_file *file);

/* Reads a text file whole, without its byte order mark. The caller frees *@text. */
int wt_ovni_read_text(const char *path, char **text);

/* Needs WT_OVNI_JUMBO_HEADER_SIZE bytes of a jumbo, and one of any other event. */
static WT_INLINE uint64_t wt_ovni_event_size(const uint8_t *event)
{
	/* A branch, so that the next event's address does not wait for this load. */
	if (likely(!event[0]))
		return WT_OVNI_HEADER_SIZE;
	if (event[0] & WT_OVNI_JUMBO)
		return WT_OVNI_JUMBO_HEADER_SIZE + (uint64_t)wt_load32(event + WT_OVNI_HEADER_SIZE);
	return WT_OVNI_HEADER_SIZE + wt_ovni_payload_size(event[0]);
}

/* The whole event at @offset, or NULL. */
static WT_INLINE const uint8_t *wt_ovni_file_event(struct wt_ovni_file *file, uint64_t offset)
{
	uint64_t at = offset - file->base;

	if (likely(at < file->window.count &&
		   file->window.count - at >= sizeof(struct wt_ovni_event) &&
		   !(file->window.items[at] & WT_OVNI_JUMBO)))
		return file->window.items + at;
	return wt_ovni_file_load_event(file, offset);
}

/* Bytes that cannot be taken as they are. */
struct wt_ovni_flaw {
	uint64_t begin, end;
	bool unreadable; /* else they are events with wrong clocks, which all get this one: */
	uint64_t clock;
};

/* Bytes that hold late events: those older than an event before them, in unsorted regions. */
struct wt_ovni_late_block {
	uint64_t begin, end;
	uint64_t newest_before; /* the highest clock before the block */
	uint64_t oldest;
};

struct wt_ovni_survey {
	uint64_t begin, end;			  /* the bytes that are worth reading */
	uint64_t oldest;			  /* clock; UINT64_MAX without events */
	WT_ARRAY(struct wt_ovni_flaw) flaws;	  /* by offset */
	WT_ARRAY(struct wt_ovni_late_block) late; /* by their oldest clock */
};

/* Reads all of @file, and tells @input of the damage in it. Fails only for lack of memory. */
int wt_ovni_survey(struct wavetap_input *input, struct wt_ovni_file *file, bool needs_header,
		   struct wt_ovni_survey *survey);

#endif
