/* SPDX-License-Identifier: MIT */
/*
 * ROCm hostcall and device printf.
 *
 * A reassembler joins slots into messages, a printer turns printf messages into
 * text, and a server runs both on a hostcall buffer. One thread at a time may
 * use each. Only wavetap_printer_follow() needs wavetap_init().
 *
 * Causes name a packet: the number of the slot, from 0, among all that came.
 */
#ifndef WAVETAP_HOSTCALL_H
#define WAVETAP_HOSTCALL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <wavetap/input.h>
#include <wavetap/slot.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reassembler */

/* The defaults, and the most that can be asked for. */
#define WAVETAP_HOSTCALL_OPEN_MAX    (1 << 20)	 /* messages open at once */
#define WAVETAP_HOSTCALL_BYTES_MAX   (512 << 20) /* the memory for their words */
#define WAVETAP_HOSTCALL_MESSAGE_MAX (16 << 20)	 /* bytes of one message */

/* Lent to the handler. For a service of single slots, the words are the slot's eight. */
struct wavetap_hostcall {
	uint32_t service, sender;
	const uint64_t *words;
	size_t count;
};

/*
 * Fills in @reply, which starts as zeros, or gives a negative errno with the
 * cause from wavetap_fail(). It must not use the reassembler that called it.
 */
typedef int wavetap_hostcall_handler(const struct wavetap_hostcall *call, uint64_t reply[2],
				     void *context);

struct wavetap_service {
	uint32_t id;
	bool has_messages; /* word 0 is a descriptor; else each slot is a call by itself */
	wavetap_hostcall_handler *handler;
	void *context;
};

/* Past the first two limits old messages give way, as they are mostly those of dead waves. */
struct wavetap_reassembler_options {
	size_t size;
	uint32_t open_max;
	uint32_t bytes_max;
	uint32_t message_max;
};

struct wavetap_reassembler_counts {
	uint64_t slots;
	uint64_t messages; /* that reached their handler */
	uint64_t errors;   /* slots for which wavetap_reassemble() failed */
	uint64_t open;
	uint64_t bytes; /* held for open messages, and kept for the next ones */
};

struct wavetap_reassembler;

/* It has no service at first. */
int wavetap_reassembler_open(const struct wavetap_reassembler_options *options,
			     struct wavetap_reassembler **result);
void wavetap_reassembler_close(struct wavetap_reassembler *reassembler);

/* Copies @service, which replaces any with its id and the same has_messages. */
int wavetap_reassembler_register(struct wavetap_reassembler *reassembler,
				 const struct wavetap_service *service);

/*
 * Takes a slot and leaves the reply in its first two words. Only the @sender
 * that began a message may continue it: pass the lane if no more is known.
 *
 * A failure is counted, and leaves a reply all the same: -1 at the end of a
 * message that was not handled, and zeros for any other call that was not.
 */
int wavetap_reassemble(struct wavetap_reassembler *reassembler, uint32_t service, uint32_t sender,
		       uint64_t words[WAVETAP_SLOT_WORDS]);

void wavetap_reassembler_count(const struct wavetap_reassembler *reassembler,
			       struct wavetap_reassembler_counts *counts);

/* Printer */

#define WAVETAP_PRINTF_WIDTH_MAX (1 << 20)  /* and a number's precision */
#define WAVETAP_PRINTF_TEXT_MAX	 (32 << 20) /* bytes from one message */

enum wavetap_printout_state {
	WAVETAP_PRINTOUT_WHOLE,
	WAVETAP_PRINTOUT_UNFINISHED, /* its end never came */
	WAVETAP_PRINTOUT_INCOMPLETE, /* a part of it may lie in a gap */
	WAVETAP_PRINTOUT_ERROR,	     /* the text is the cause */
};

/* What became of a message. Specifiers whose arguments never came stay in the text as they are. */
struct wavetap_printout {
	enum wavetap_printout_state state;
	bool is_stderr;
	uint32_t sender;
	uint64_t packet; /* the one at fault, or else the message's first */
	int64_t time;
	const char *source; /* the file or channel */
	const char *text;   /* any bytes, with a NUL after them */
	size_t size;
};

struct wavetap_printer_options {
	size_t size;
	FILE *out, *err; /* stdout and stderr */
	bool json;	 /* reading and following write one object, with every printout, to out */
	/* While reading or following, gets each printout that is not whole. */
	void (*notice)(const struct wavetap_printout *printout, void *context);
	void *context;
};

struct wavetap_printf_counts {
	uint64_t slots;
	uint64_t lost; /* slots */
	uint64_t gaps;
	uint64_t messages, unfinished, incomplete, errors; /* printouts of each state */
};

struct wavetap_printer;

/* Text goes out byte for byte, except to a terminal, where control characters are escaped. */
int wavetap_printer_open(const struct wavetap_printer_options *options,
			 struct wavetap_printer **result);
/* Flushes, but cannot tell of a failure. */
void wavetap_printer_close(struct wavetap_printer *printer);
/* Text is held back until this is called, or there is much of it. A failure lasts. */
int wavetap_printer_flush(struct wavetap_printer *printer);

/*
 * The handler of WAVETAP_SERVICE_PRINTF, with a printer as its context. Text and
 * reply are those of glibc in the C locale. A bad message prints nothing.
 */
int wavetap_printer_handle(const struct wavetap_hostcall *call, uint64_t reply[2], void *context);

/* Prints the messages of the input's printf channels, and flushes. */
int wavetap_printer_read(struct wavetap_printer *printer, struct wavetap_input *input,
			 struct wavetap_printf_counts *counts);

/*
 * The same for the live channels of @device, or of all if that is NULL, until
 * they have ended or @stop_fd, which may be -1, is readable.
 */
int wavetap_printer_follow(struct wavetap_printer *printer, const char *device, int stop_fd,
			   struct wavetap_printf_counts *counts);

/* Server */

#define WAVETAP_SERVER_PACKETS_MAX (1 << 20)

/* The bytes of a buffer with that many packets. It needs one for each wave that can be resident. */
size_t wavetap_server_buffer_size(uint32_t packets);

struct wavetap_server_options {
	size_t size;
	void *buffer; /* aligned to 8, and at the same address for the device */
	size_t buffer_size;
	uint32_t packets;		 /* at least 2 */
	uint64_t doorbell;		 /* the handle of an HSA signal that starts at 1 */
	struct wavetap_printer *printer; /* NULL: one of its own, to stdout and stderr */
	const struct wavetap_reassembler_options *limits;
	/* Gets the cause of each error. It may quote the device: see wavetap_escape(). */
	void (*complain)(const char *cause, void *context);
	void *context;
};

struct wavetap_server;

/* Lays out the buffer. If the process is being recorded, printf slots go there too. */
int wavetap_server_open(const struct wavetap_server_options *options,
			struct wavetap_server **result);
void wavetap_server_close(struct wavetap_server *server);

/* For more services than printf, and for its counts. Its senders are lanes. */
struct wavetap_reassembler *wavetap_server_reassembler(struct wavetap_server *server);

/* Those of the reassembler, of the ready list, and of writing the text. */
uint64_t wavetap_server_errors(const struct wavetap_server *server);

/*
 * Replies to every packet that is ready, whatever is in it, and returns how many
 * there were. Text is written before the wave that sent it goes on.
 */
size_t wavetap_server_serve(struct wavetap_server *server);

/*
 * Serves until the doorbell is 0. @wait returns the doorbell's value, read with
 * acquire, once that is not @seen. It may return early.
 */
void wavetap_server_run(struct wavetap_server *server, int64_t (*wait)(int64_t seen, void *context),
			void *context);

#ifdef __cplusplus
}
#endif

#endif
