// SPDX-License-Identifier: MIT
/* Small traces that claim much: their memory must follow their size, and not their claims. */
#include <stdio.h>
#include <unistd.h>

#include "mpi/records.h"
#include "support/script.h"
#include "trace/chunk.h"

static struct wt_buffer file;

static void add_chunk(struct wt_chunk header, const void *body, size_t size)
{
	ZSTD_CCtx *zstd = wt_chunk_compressor();
	const struct wt_trace_header start = wt_trace_header();

	if (!file.count)
		assert_ok(wt_buffer_append(&file, &start, sizeof(start)));
	assert_ok(wt_chunk_write(&file, zstd, header, &(struct iovec){ (void *)body, size }, 1));
	ZSTD_freeCCtx(zstd);
}

static void add_json(enum wt_chunk_kind kind, uint32_t id, const char *json)
{
	add_chunk((struct wt_chunk){ .kind = kind, .id = id }, json, strlen(json));
}

/* Ends the file, reads it, and gives how many of its problems have @text. */
static size_t count_problems(const char *text)
{
	FILE *out = fopen("trace", "w");
	struct wavetap_input *input;
	const char *problem;
	char *report = NULL;
	size_t count = 0;

	add_json(WT_CHUNK_END, 0, "{}");
	fwrite(file.items, 1, file.count, out);
	assert_ok(fclose(out));
	wt_array_free(&file);
	assert_ok(wavetap_input_open("trace", &input));
	wavetap_report(input, 0, &report);
	for (size_t i = 0; (problem = wavetap_input_problem(input, i)); i++)
		count += !!strstr(problem, text);
	wavetap_input_close(input);
	free(report);
	return count;
}

static void holes_in_definitions(void **state)
{
	const struct wavetap_record empty = { .type = WAVETAP_DEFINE_FORMAT };
	struct wt_chunk header = { .kind = WT_CHUNK_DEFINITIONS,
				   .first = WAVETAP_DEFINITIONS_MAX - sizeof(empty) };

	for (header.id = 1; header.id <= 50; header.id++)
		add_chunk(header, &empty, sizeof(empty));
	assert_int_equal(count_problems("is damaged"), 49);
}

static size_t damage_with_values(size_t count)
{
	char *json = malloc(3 * count + 16), *at = stpcpy(json, "{\"a\":[");

	while (count--)
		at = stpcpy(at, "{},");
	strcpy(at, "0]}");
	add_json(WT_CHUNK_HOST, 0, json);
	free(json);
	return count_problems("is damaged");
}

static void values_in_json(void **state)
{
	assert_int_equal(damage_with_values(10000), 0);
	assert_int_equal(damage_with_values(1000000), 1);
}

static void add_rank_of(uint32_t id, const char *ranks)
{
	const struct wavetap_record header = { 0, WAVETAP_DEFINE_PROPERTY, 24 };
	struct {
		struct wavetap_record header;
		char text[24];
	} both[] = { { header, "rank=0" }, { header } };

	snprintf(both[1].text, sizeof(both[1].text), "ranks=%s", ranks);
	add_json(WT_CHUNK_CHANNEL, id, "{\"format\": \"" WT_MPI_FORMAT "\"}");
	add_chunk((struct wt_chunk){ .kind = WT_CHUNK_DEFINITIONS, .id = id }, both, sizeof(both));
}

static void ranks_that_are_missing(void **state)
{
	add_rank_of(1, "1000000");
	assert_int_equal(count_problems("no trace of ranks 1-999999 of 1000000"), 1);
	add_rank_of(1, "1000000");
	add_rank_of(2, "1000000");
	add_rank_of(3, "2147483647");
	assert_int_equal(count_problems("over 1048576 ranks are missing"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(holes_in_definitions),
		cmocka_unit_test(values_in_json),
		cmocka_unit_test(ranks_that_are_missing),
	};

	return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
