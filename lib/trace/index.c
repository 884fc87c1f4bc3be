// SPDX-License-Identifier: MIT
#include "trace/index.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/chunk.h"
#include "util/error.h"
#include "util/json.h"

#define SEARCH_WINDOW (16u << 10)

/* Memory for what a chunk implies without holding it: holes in definitions, and JSON's values. */
#define ALLOWANCE_MIN	   WAVETAP_DEFINITIONS_MAX
#define ALLOWANCE_PER_BYTE 1024
#define JSON_VALUE_COST	   256

#define tell_of_damage(io, ...)       \
	((io)->has_met_damage = true, \
	 (io)->input ? wt_input_damage((io)->input, __VA_ARGS__) : (void)0)

struct scan {
	struct wt_trace_index *index;
	struct wt_trace_io *io;
	uint64_t size; /* of the file */
	uint64_t allowance;
	struct wt_chunk header;
	struct wt_buffer body;
};

/* The offset of the first whole chunk header in @bytes, or @size. */
static size_t find_header(const uint8_t *bytes, size_t size)
{
	static const uint32_t magic = WT_CHUNK_MAGIC;
	struct wt_chunk header;

	for (const uint8_t *at = bytes;
	     (at = memmem(at, (size_t)(bytes + size - at), &magic, sizeof(magic))) &&
	     at + sizeof(header) <= bytes + size;
	     at++) {
		memcpy(&header, at, sizeof(header));
		if (wt_chunk_header_is_whole(&header))
			return (size_t)(at - bytes);
	}
	return size;
}

/* A trace whose first bytes are damaged is still known by its chunks. */
bool wt_is_trace_file(const char *path)
{
	const size_t magic_size = strlen(WT_TRACE_MAGIC);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t start[SEARCH_WINDOW];
	ssize_t size;

	if (fd < 0)
		return false;
	size = pread(fd, start, magic_size, 0);
	if (size > 0 && memcmp(start, WT_TRACE_MAGIC, (size_t)size) != 0)
		size = pread(fd, start, sizeof(start), 0);
	close(fd);
	return size > 0 && (!memcmp(start, WT_TRACE_MAGIC, MIN((size_t)size, magic_size)) ||
			    find_header(start, (size_t)size) < (size_t)size);
}

void wt_trace_io_close(struct wt_trace_io *io)
{
	if (io->path)
		close(io->fd);
	io->path = NULL;
	io->window_size = 0;
}

void wt_trace_io_release(struct wt_trace_io *io)
{
	wt_trace_io_close(io);
	ZSTD_freeDCtx(io->zstd);
	wt_array_free(&io->stored);
	wt_map_clear(&io->flight_chunks, NULL);
}

static int use_file(struct wt_trace_io *io, const char *path)
{
	if (io->path == path)
		return 0;
	wt_trace_io_close(io);
	io->fd = open(path, O_RDONLY | O_CLOEXEC);
	io->path = io->fd < 0 ? NULL : path;
	return io->fd < 0 ? wt_fail_errno("cannot open %s", path) : 0;
}

static bool is_in_window(const struct wt_trace_io *io, size_t size, uint64_t offset)
{
	return offset >= io->window_offset && offset - io->window_offset + size <= io->window_size;
}

/* What cannot be read, such as a bad sector, reads as damage. */
static bool read_at(struct wt_trace_io *io, void *data, size_t size, uint64_t offset)
{
	if (size < sizeof(io->window) && !is_in_window(io, size, offset)) {
		ssize_t count = pread(io->fd, io->window, sizeof(io->window), (off_t)offset);

		io->window_offset = offset;
		io->window_size = (size_t)MAX(count, 0);
	}
	if (!is_in_window(io, size, offset))
		return pread(io->fd, data, size, (off_t)offset) == (ssize_t)size;
	memcpy(data, io->window + (offset - io->window_offset), size);
	return true;
}

static bool read_header(struct wt_trace_io *io, struct wt_chunk *header, uint64_t offset)
{
	return read_at(io, header, sizeof(*header), offset) && wt_chunk_header_is_whole(header);
}

static int read_body(struct wt_trace_io *io, const struct wt_chunk *header, uint64_t offset,
		     struct wt_buffer *body)
{
	if (wt_array_reserve(&io->stored, header->stored_size + 1))
		return -ENOMEM;
	if (!read_at(io, io->stored.items, header->stored_size, offset + sizeof(*header)))
		return -EBADMSG;
	return wt_chunk_read(body, io->zstd, header, io->stored.items);
}

static int tell_of_bad_chunk(struct wt_trace_io *io, uint64_t offset, int err)
{
	if (err == -EBADMSG)
		tell_of_damage(io, "%s: the chunk at byte %" PRIu64 " is damaged", io->path,
			       offset);
	return err;
}

int wt_trace_read_chunk(const struct wt_trace_index *index, struct wt_trace_io *io, uint64_t offset,
			struct wt_chunk *header, struct wt_buffer *body)
{
	int err = use_file(io, index->path);

	if (!err)
		err = read_header(io, header, offset) ? read_body(io, header, offset, body) :
							-EBADMSG;
	return tell_of_bad_chunk(io, offset, err);
}

static struct wt_indexed *entry_for(struct wt_trace_index *index, uint32_t id)
{
	struct wt_indexed *entry = wt_map_get(&index->by_id, &id, sizeof(id));

	if (entry)
		return entry;
	entry = wt_array_add_new(&index->entries);
	if (!entry)
		return NULL;
	entry->id = id;
	return wt_map_put(&index->by_id, &id, sizeof(id), entry) ? NULL : entry;
}

static bool afford(struct scan *scan, uint64_t bytes)
{
	if (bytes > scan->allowance)
		return false;
	scan->allowance -= bytes;
	return true;
}

static uint64_t cost_of_json(const struct wt_buffer *text)
{
	uint64_t values = 1;

	for (size_t i = 0; i < text->count; i++)
		values += text->items[i] == ',' || text->items[i] == '{' || text->items[i] == '[';
	return values * JSON_VALUE_COST;
}

/* NULL unless the body is an object. */
static struct json_object *parse(struct scan *scan)
{
	struct json_object *object = NULL;

	if (afford(scan, cost_of_json(&scan->body)))
		object = json_tokener_parse((const char *)scan->body.items);
	if (json_object_is_type(object, json_type_object))
		return object;
	json_object_put(object);
	return NULL;
}

static int take_host(struct scan *scan)
{
	struct json_object *object;
	int err;

	if (scan->index->host.is_known)
		return 0;
	object = parse(scan);
	err = object ? wt_host_facts_read(&scan->index->host, object) : -EBADMSG;
	json_object_put(object);
	return err;
}

static int take_end(struct scan *scan)
{
	struct json_object *object = parse(scan);
	int err = object ? wt_end_facts_read(&scan->index->end, object) : -EBADMSG;

	json_object_put(object);
	return err;
}

static int take_clocks(struct scan *scan)
{
	const struct wt_clock_pair *pairs = (const struct wt_clock_pair *)scan->body.items;
	int err = 0;

	for (size_t i = 0; !err && i < scan->body.count / sizeof(*pairs); i++)
		err = wt_clocks_add(&scan->index->clocks, &pairs[i]);
	return err;
}

static int take_description(struct scan *scan)
{
	struct wt_indexed *entry = entry_for(scan->index, scan->header.id);
	struct json_object *object;
	int err = entry ? 0 : wt_no_memory();

	if (!err && !entry->kind) {
		object = parse(scan);
		err = object ? wt_entry_facts_read(&entry->facts, object) : -EBADMSG;
		json_object_put(object);
	}
	if (!err) {
		entry->kind = entry->kind ?: scan->header.kind;
		entry->lost = MAX(entry->lost, scan->header.lost);
	}
	return err;
}

static int take_definitions(struct scan *scan)
{
	struct wt_indexed *entry = entry_for(scan->index, scan->header.id);
	size_t offset = scan->header.first, end = offset + scan->body.count;
	struct wt_buffer *log;

	if (offset >= end || end > WAVETAP_DEFINITIONS_MAX)
		return -EBADMSG;
	if (!entry)
		return wt_no_memory();
	log = &entry->definitions;
	if (offset > log->count && !afford(scan, offset - log->count))
		return -EBADMSG;
	if (wt_array_reserve(log, end))
		return wt_no_memory();
	if (offset > log->count)
		memset(log->items + log->count, 0, offset - log->count);
	memcpy(log->items + offset, scan->body.items, scan->body.count);
	log->count = MAX(log->count, end);
	return 0;
}

static int note_records(struct scan *scan, uint64_t offset)
{
	struct wt_indexed *entry = entry_for(scan->index, scan->header.id);

	if (!entry)
		return wt_no_memory();
	if (!entry->chunks.count) {
		entry->from = scan->header.from;
		entry->follows_pause = scan->header.flags & WT_CHUNK_RESUMED;
	}
	entry->records += scan->header.count;
	return wt_array_add(&entry->chunks, offset);
}

/* The snapshots of one recording overlap, and a folder of them must count each record once. */
static int note_flight_records(struct scan *scan, uint64_t offset)
{
	struct wt_map *seen = &scan->io->flight_chunks;
	int err;

	if (wt_map_get(seen, &scan->header, sizeof(scan->header)))
		return 0;
	err = wt_map_put(seen, &scan->header, sizeof(scan->header), scan->index);
	return err ?: note_records(scan, offset);
}

static int take_chunk(struct scan *scan, uint64_t offset)
{
	static int (*const takers[])(struct scan *) = {
		[WT_CHUNK_HOST] = take_host,	       [WT_CHUNK_CLOCKS] = take_clocks,
		[WT_CHUNK_CHANNEL] = take_description, [WT_CHUNK_DEFINITIONS] = take_definitions,
		[WT_CHUNK_STREAM] = take_description,  [WT_CHUNK_END] = take_end,
	};
	unsigned int kind = scan->header.kind;
	int err;

	if (kind == WT_CHUNK_RECORDS && scan->index->host.is_flight)
		return note_flight_records(scan, offset);
	if (kind == WT_CHUNK_RECORDS)
		return note_records(scan, offset);
	if (kind >= ARRAY_SIZE(takers) || !takers[kind])
		return 0; /* a later release may add kinds that can be done without */
	err = read_body(scan->io, &scan->header, offset, &scan->body) ?: takers[kind](scan);
	return tell_of_bad_chunk(scan->io, offset, err) == -EBADMSG ? 0 : err;
}

/* Returns the offset of the next whole chunk header after the bad bytes at @from. */
static uint64_t skip_damage(const struct scan *scan, uint64_t from)
{
	uint8_t window[SEARCH_WINDOW];
	uint64_t at = from + 1, next = scan->size;

	for (; at < next; at += sizeof(window) - sizeof(struct wt_chunk)) {
		size_t size = MIN(sizeof(window), scan->size - at);
		size_t found = read_at(scan->io, window, size, at) ? find_header(window, size) :
								     size;

		if (found < size)
			next = at + found;
	}
	tell_of_damage(scan->io, "%s: bytes %" PRIu64 " to %" PRIu64 " are damaged",
		       scan->index->path, from, next - 1);
	return next;
}

/* Sets *@offset to where the chunks begin. */
static int check_file_header(const struct scan *scan, uint64_t *offset)
{
	struct wt_trace_header header;

	*offset = sizeof(header);
	if (scan->size < sizeof(header))
		return 0;
	if (!read_at(scan->io, &header, sizeof(header), 0) || !wt_trace_header_is_whole(&header))
		*offset = skip_damage(scan, 0);
	else if (header.version != WT_TRACE_VERSION)
		return wt_fail(
			-EPROTONOSUPPORT,
			"%s has trace format %u, and this wavetap reads format %u: upgrade it",
			scan->index->path, header.version, WT_TRACE_VERSION);
	return 0;
}

static void tell_of_stage(const struct scan *scan)
{
	const char *stage = scan->index->host.stage;

	if (stage && strcmp(basename(stage), basename(scan->index->path)) != 0)
		tell_of_damage(scan->io, "%s: more of it may be left in %s on %s",
			       scan->index->path, stage, scan->index->host.name ?: "its host");
}

static int scan_chunks(struct scan *scan)
{
	const char *path = scan->index->path;
	bool has_ended = false;
	uint64_t offset;
	int err = check_file_header(scan, &offset);

	while (!err && !has_ended && offset + sizeof(scan->header) <= scan->size) {
		uint64_t next = offset + sizeof(scan->header);

		if (!read_header(scan->io, &scan->header, offset)) {
			offset = skip_damage(scan, offset);
			continue;
		}
		next += scan->header.stored_size;
		if (next > scan->size)
			break;
		err = take_chunk(scan, offset);
		has_ended = scan->header.kind == WT_CHUNK_END;
		offset = next;
	}
	if (!err && !has_ended)
		tell_of_damage(
			scan->io,
			"%s is cut short at byte %" PRIu64
			", with no end marker: its recorder was killed, ran out of space or is still running",
			path, MIN(offset, scan->size));
	else if (!err && offset < scan->size)
		tell_of_damage(scan->io,
			       "%s: what follows the end marker, from byte %" PRIu64
			       ", is not read; to read traces as one, put them in a folder",
			       path, offset);
	if (!err && !has_ended)
		tell_of_stage(scan);
	return err;
}

int wt_trace_index_build(struct wt_trace_index *index, struct wt_trace_io *io, const char *path)
{
	struct scan scan = { .index = index, .io = io };
	struct stat status;
	int err;

	index->path = strdup(path);
	err = index->path ? use_file(io, index->path) : wt_no_memory();
	if (err)
		return err;
	if (fstat(io->fd, &status))
		return wt_fail_errno("cannot read %s", path);
	scan.size = (uint64_t)status.st_size;
	scan.allowance = ALLOWANCE_MIN + scan.size * ALLOWANCE_PER_BYTE;
	err = scan_chunks(&scan);
	wt_array_free(&scan.body);
	return err;
}

void wt_trace_index_release(struct wt_trace_index *index)
{
	wt_array_for_each(entry, &index->entries) {
		wt_entry_facts_release(&(*entry)->facts);
		wt_array_free(&(*entry)->definitions);
		wt_array_free(&(*entry)->chunks);
		free(*entry);
	}
	wt_array_free(&index->entries);
	wt_map_clear(&index->by_id, NULL);
	wt_array_free(&index->clocks);
	wt_host_facts_release(&index->host);
	wt_end_facts_release(&index->end);
	free(index->path);
}
