// SPDX-License-Identifier: MIT
/* Takes an input apart, into values and into files. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz/support/fuzz.h"

#define FILES_MAX 32

void fault(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s\nlast error: %s\n", file, line, condition,
		wavetap_error());
	abort();
}

static void drop(struct bytes *input, size_t size)
{
	size = MIN(size, input->size);
	input->data += size;
	input->size -= size;
}

struct bytes take_part(struct bytes *input, const char *mark)
{
	const uint8_t *end = memmem(input->data, input->size, mark, strlen(mark));
	struct bytes part = { input->data, end ? (size_t)(end - input->data) : input->size };

	drop(input, part.size + strlen(mark));
	return part;
}

void take(struct bytes *input, void *value, size_t size)
{
	memset(value, 0, size);
	memcpy(value, input->data, MIN(size, input->size));
	drop(input, size);
}

struct bytes read_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	uint8_t *data;

	require(fd >= 0 && !fstat(fd, &status));
	data = malloc((size_t)status.st_size);
	require(data && read(fd, data, (size_t)status.st_size) == status.st_size);
	close(fd);
	return (struct bytes){ data, (size_t)status.st_size };
}

/* A name can be too long, or that of a folder: then there is no such file. */
void write_file(const char *path, struct bytes content)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0)
		return;
	require(write(fd, content.data, content.size) == (ssize_t)content.size);
	close(fd);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
}

void write_folder(const char *path, struct bytes input,
		  void (*write)(const char *path, struct bytes content))
{
	remove_tree(path);
	take_part(&input, FILE_MARK);
	for (size_t i = 0; i < FILES_MAX && input.size; i++) {
		struct bytes content = take_part(&input, FILE_MARK);
		struct bytes name = take_part(&content, "\n");
		char full[NAME_MAX];

		snprintf(full, sizeof(full), "%s/%.*s", path, (int)name.size, name.data);
		if (strstr(full, ".."))
			continue;
		make_parents(full);
		write(full, content);
	}
}
