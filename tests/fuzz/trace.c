// SPDX-License-Identifier: MIT
/*
 * Folders of trace files, past their checksums. Each part of a file is a chunk's header and its
 * raw body, which are sealed here. A part with a wrong magic goes in as it is, and is damage.
 */
#include "fuzz/support/fuzz.h"
#include "trace/chunk.h"

static void add_chunk(struct wt_buffer *file, struct bytes part)
{
	static ZSTD_CCtx *zstd;
	struct bytes body = part;
	struct wt_chunk header;

	zstd = zstd ?: wt_chunk_compressor();
	take(&body, &header, sizeof(header));
	if (header.magic == WT_CHUNK_MAGIC)
		require(!wt_chunk_write(file, zstd, header,
					&(struct iovec){ (void *)body.data, body.size }, 1));
	else
		require(!wt_buffer_append(file, part.data, part.size));
}

static void write_trace(const char *path, struct bytes content)
{
	const struct wt_trace_header header = wt_trace_header();
	struct wt_buffer file = { 0 };

	require(!wt_buffer_append(&file, &header, sizeof(header)));
	while (content.size)
		add_chunk(&file, take_part(&content, PART_MARK));
	write_file(path, (struct bytes){ file.items, file.count });
	wt_array_free(&file);
}

void fuzz_one(struct bytes input)
{
	write_folder("traces", input, write_trace);
	read_input(NULL, "traces", 0);
}
