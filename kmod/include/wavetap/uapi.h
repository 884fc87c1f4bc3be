/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The ring layout, and the interface of the nodes under /dev/wavetap.
 *
 * Rings look the same behind a char device and in plain shared memory.
 * Everything is in the host's byte order. Reserved members and unknown flags
 * must be zero, and are refused otherwise.
 */
#ifndef _UAPI_WAVETAP_H
#define _UAPI_WAVETAP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define WAVETAP_ABI_VERSION 1

/* Records */

#define WAVETAP_RECORD_MAX  2048       /* payload bytes in one record */
#define WAVETAP_MESSAGE_MAX (16 << 20) /* payload bytes in one fragmented message */

/* Types from here up are wavetap's own. The rest belong to the channel's format. */
#define WAVETAP_TYPE_RESERVED 0xffffff00u
#define WAVETAP_TYPE_STALL    0xfffffffeu /* a __u64: when the wait for room ended */
#define WAVETAP_TYPE_FRAGMENT 0xffffffffu /* struct wavetap_fragment, then the bytes */

/* The payload follows, padded with zeros to a multiple of 8 bytes. */
struct wavetap_record {
	__u64 time; /* in the ring's clock */
	__u32 type;
	__u32 size; /* of the payload, without padding */
};

#define WAVETAP_RECORD_SPACE(size) (sizeof(struct wavetap_record) + (((size) + 7ul) & ~7ul))

/*
 * A message's fragments follow each other in one ring, in order. It counts as
 * one record: written once its last fragment is, and lost if any is dropped.
 */
struct wavetap_fragment {
	__u32 id;
	__u32 type;   /* of the message */
	__u32 offset; /* of these bytes in the message */
	__u32 length; /* of the message */
};

/*
 * Rings
 *
 *   0               reader_offset           data_offset
 *   | wavetap_ring  | wavetap_ring_reader   | block | block | ... |
 *     read-only       writable                read-only
 *
 * Positions count bytes and only grow. Position p lies in block number
 * p / block_size, which is stored in slot number % block_count. No record
 * crosses a block's end, and records are dropped only between blocks.
 */

#define WAVETAP_RING_MAGIC 0x676e6972u

enum wavetap_mode {
	WAVETAP_MODE_DROP,   /* a full ring drops new records */
	WAVETAP_MODE_FLIGHT, /* the oldest block gives way */
};

enum wavetap_clock {
	WAVETAP_CLOCK_MONOTONIC, /* nanoseconds */
	WAVETAP_CLOCK_COUNTER,	 /* ticks of the CPU's counter */
};

#define WAVETAP_RING_ENDED (1u << 0) /* the producer is gone for good */

struct wavetap_ring {
	__u32 magic;
	__u32 version;
	__u32 mode;
	__u32 clock;
	__u32 block_size;  /* a power of two */
	__u32 block_count; /* a power of two */
	__u32 reader_offset;
	__u32 data_offset;
	__s32 cpu; /* whose records these are, or -1 */
	__u32 reserved[7];

	__u64 head;	   /* end of the last whole record; stored with release */
	__u64 records;	   /* written so far */
	__u64 lost;	   /* dropped for lack of room; stored with release */
	__u64 refused;	   /* dropped at no known place: written from an NMI */
	__u64 definitions; /* bytes of definitions that the channel has by now */
	__u32 flags;	   /* WAVETAP_RING_*; stored with release, after the last record */
	__u32 waiting;	   /* a traced thread sleeps on wavetap_ring_reader.wakeups */
};

struct wavetap_ring_reader {
	__u64 tail;    /* all before it may be reused; stored with release */
	__u32 wakeups; /* a futex, used only with traced threads */
	__u32 reserved;
	__u64 missed; /* of lost + refused, how many it knows of; poll() tells of any more */
};

#define WAVETAP_BLOCK_FRAGMENTS (1u << 0) /* set before the first fragment is published */

/*
 * In flight mode the producer stores a block's new number, and a write
 * barrier, before anything else in it. A reader copies the block, issues a
 * read barrier, and keeps the copy only if the number has not changed.
 */
struct wavetap_block {
	__u64 number;
	__u64 records; /* written before this block */
	__u64 lost;    /* dropped before this block */
	__u32 used;    /* bytes, with this header; valid once head is beyond the block */
	__u32 flags;
};

/*
 * Definitions
 *
 * What a reader needs to understand a channel's records lives outside the
 * rings, in a log that only grows. Its entries are laid out like records,
 * with time 0.
 */

#define WAVETAP_DEFINITIONS_MAX (16 << 20)

enum wavetap_definition_type {
	WAVETAP_DEFINE_RECORD = 1,   /* struct wavetap_declaration; trailing zeros may be cut */
	WAVETAP_DEFINE_LABEL = 2,    /* a __u32 label, then its text */
	WAVETAP_DEFINE_PROPERTY = 3, /* "key=value"; the latest value of a key holds */
	WAVETAP_DEFINE_FORMAT = 256, /* from here up they belong to the channel's format */
};

/* The format whose records are described by declarations, and need no decoder. */
#define WAVETAP_FORMAT_DECLARED "declared"

enum wavetap_field_kind {
	WAVETAP_FIELD_UINT = 1, /* 1, 2, 4 or 8 bytes, like the next two */
	WAVETAP_FIELD_INT,
	WAVETAP_FIELD_HEX,
	WAVETAP_FIELD_TEXT, /* up to the first NUL */
	WAVETAP_FIELD_BYTES,
};

struct wavetap_field {
	char name[24];
	__u16 offset;
	__u16 size; /* 0: text or bytes up to the record's end */
	__u32 kind;
};

#define WAVETAP_FIELD(record, member, field_kind)                                           \
	{                                                                                   \
#member, __builtin_offsetof(record, member), sizeof(((record *)0)->member), \
			WAVETAP_FIELD_##field_kind                                          \
	}

enum wavetap_role {
	WAVETAP_ROLE_INSTANT,
	WAVETAP_ROLE_PUSH,    /* enters a state; states on one track nest */
	WAVETAP_ROLE_POP,     /* leaves it; a field "calls" says how many were folded into it */
	WAVETAP_ROLE_BEGIN,   /* opens the interval with this key; intervals may overlap */
	WAVETAP_ROLE_END,     /* closes it */
	WAVETAP_ROLE_ABANDON, /* closes it as unfinished, if it is still open */
	WAVETAP_ROLE_COUNTER, /* the field "value" is a counter's new value */
	WAVETAP_ROLE_SWITCH,  /* this ring's CPU now runs the thread in field "tid"; 0 is idle */
	WAVETAP_ROLE_NONE,    /* kept and dumped, but not drawn */
};

#define WAVETAP_FIELDS_MAX 16

/* In the three templates, "{field}" stands for that field's value. */
struct wavetap_declaration {
	__u32 type;
	__u32 role;
	char name[48];
	char title[64]; /* template for the name of the state; empty: the record's name */
	char track[64]; /* template; empty: the ring's thread or CPU, else the channel */
	char key[64];	/* template; equal keys in one channel pair BEGIN with END */
	struct wavetap_field fields[WAVETAP_FIELDS_MAX];
};

/* Channel nodes: /dev/wavetap/<device>/<channel> */

#define WAVETAP_NAME_SIZE  32 /* names are letters, digits, '_', '-' and '.' */
#define WAVETAP_KINDS_SIZE 64

#define WAVETAP_CHANNEL_PER_CPU	   (1u << 0) /* a ring per CPU, else one ordered ring */
#define WAVETAP_CHANNEL_SAMPLED	   (1u << 1) /* each message is a sample, taken at a rate */
#define WAVETAP_CHANNEL_ON_REQUEST (1u << 2) /* recorded only if its kind is asked for */

struct wavetap_channel_desc {
	char name[WAVETAP_NAME_SIZE];
	char format[WAVETAP_NAME_SIZE];
	char kinds[WAVETAP_KINDS_SIZE]; /* those that need this channel, joined by ',' */
	__u32 flags;
	__u32 max_rate_hz; /* of a sampled channel */
};

/*
 * The first start on an open file makes its rings, and later ones keep them.
 * Ring i is mapped at offset i * ring_stride: read-only as a whole, and its
 * reader page writable by itself. Zero picks the default of any input.
 */
struct wavetap_start {
	__u32 flags;
	__u32 mode;
	__u32 clock;	  /* a wish: the ring names the clock that it got */
	__u32 ring_size;  /* bytes of blocks in each ring */
	__u32 watermark;  /* unread bytes at which poll() wakes */
	__u32 latency_ms; /* how long fewer than that may wait */
	__u32 rate_hz;	  /* of a sampled channel */
	__u32 timeout_ms; /* for the provider's answer */
	__u32 ring_count; /* out */
	__u32 reserved;
	__u64 ring_stride; /* out */
};

struct wavetap_stop {
	__u32 flags;
	__u32 timeout_ms;
};

struct wavetap_flush {
	__u32 flags;
	__u32 timeout_ms;
	__u64 heads; /* address of ring_count __u64 for each ring's position, or 0 */
	__u64 owed;  /* out, with ETIMEDOUT: bytes that the provider still holds, if it knows */
};

struct wavetap_definitions {
	__u64 offset; /* in the log */
	__u64 data;   /* address */
	__u64 size;   /* in: room; out: bytes copied */
};

#define WAVETAP_IOC_MAGIC	0xba
#define WAVETAP_IOC_DESCRIBE	_IOR(WAVETAP_IOC_MAGIC, 0x40, struct wavetap_channel_desc)
#define WAVETAP_IOC_START	_IOWR(WAVETAP_IOC_MAGIC, 0x41, struct wavetap_start)
#define WAVETAP_IOC_STOP	_IOW(WAVETAP_IOC_MAGIC, 0x42, struct wavetap_stop)
#define WAVETAP_IOC_FLUSH	_IOWR(WAVETAP_IOC_MAGIC, 0x43, struct wavetap_flush)
#define WAVETAP_IOC_DEFINITIONS _IOWR(WAVETAP_IOC_MAGIC, 0x44, struct wavetap_definitions)

/*
 * The control node: /dev/wavetap/control
 *
 * An open file provides one device, until it is closed. read() gives whole
 * requests, at most one per channel at a time, and each needs a reply.
 */

#define WAVETAP_CHANNELS_MAX 16 /* of one device */

struct wavetap_register {
	char device[WAVETAP_NAME_SIZE];
	__u32 flags;
	__u32 channel_count;
	__u64 channels; /* address of that many struct wavetap_channel_desc */
};

enum wavetap_operation {
	WAVETAP_OP_START = 1,
	WAVETAP_OP_STOP,
	WAVETAP_OP_FLUSH,
	WAVETAP_OP_SET_RATE,
};

struct wavetap_request {
	__u64 id;
	__u32 operation;
	__u32 channel; /* index in wavetap_register.channels */
	__u32 rate_hz; /* START and SET_RATE: the fastest that a reader asks for */
	__u32 timeout_ms;
};

struct wavetap_reply {
	__u64 id;
	__s32 result; /* 0 or a negative errno */
	__u32 reserved;
	__u64 owed; /* see struct wavetap_flush */
};

#define WAVETAP_PUBLISH_MAX (32 << 20) /* bytes in one call */

/* The source has ended: so do its readers' rings. It is stopped, and a later reader starts it. */
#define WAVETAP_PUBLISH_END (1u << 0)

/*
 * A run of records, each up to WAVETAP_MESSAGE_MAX, or of definitions. Times
 * are CLOCK_MONOTONIC of the initial time namespace; 0 means now.
 */
struct wavetap_publish {
	__u32 channel;
	__u32 flags;
	__u64 data; /* address */
	__u64 size;
	__u64 lost; /* records that the provider itself lost before these */
};

struct wavetap_room {
	__u32 channel;
	__u32 flags;
	__u64 bytes; /* out: of free blocks in the fullest ring that drops; all ones if none does */
};

#define WAVETAP_IOC_REGISTER _IOW(WAVETAP_IOC_MAGIC, 0x50, struct wavetap_register)
#define WAVETAP_IOC_REPLY    _IOW(WAVETAP_IOC_MAGIC, 0x51, struct wavetap_reply)
#define WAVETAP_IOC_DEFINE   _IOW(WAVETAP_IOC_MAGIC, 0x52, struct wavetap_publish)
#define WAVETAP_IOC_PUBLISH  _IOW(WAVETAP_IOC_MAGIC, 0x53, struct wavetap_publish)
#define WAVETAP_IOC_ROOM     _IOWR(WAVETAP_IOC_MAGIC, 0x54, struct wavetap_room)

#endif /* _UAPI_WAVETAP_H */
