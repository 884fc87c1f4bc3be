// SPDX-License-Identifier: MIT
#include "ovni/walk.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEPTH_MAX 16

bool wt_ovni_parse_name(const char *name, const char *prefix, const char *suffix, int32_t *number)
{
	char *end;
	long value;

	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return false;
	name += strlen(prefix);
	value = strtol(name, &end, 10);
	if (end == name || strcmp(end, suffix) != 0 || value < INT32_MIN || value > INT32_MAX)
		return false;
	*number = (int32_t)value;
	return true;
}

bool wt_ovni_sibling(char out[PATH_MAX], const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	return snprintf(out, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) <
	       PATH_MAX;
}

bool wt_ovni_has_sibling(const char *path, const char *name)
{
	char other[PATH_MAX];

	return wt_ovni_sibling(other, path, name) && !access(other, F_OK);
}

/* Each stream has exactly one file for which this holds. */
static bool stands_for_stream(const FTSENT *entry, enum wt_ovni_layout *layout)
{
	const char *name = basename(entry->fts_path);
	int32_t id;

	if (entry->fts_info != FTS_F)
		return false;
	*layout = WT_OVNI_LAYOUT_3;
	if (!strcmp(name, "stream.json"))
		return !wt_ovni_has_sibling(entry->fts_path, "stream.obs") &&
		       entry->fts_level > 0 &&
		       wt_ovni_parse_name(entry->fts_parent->fts_name, "thread.", "", &id);
	if (!strcmp(name, "stream.obs"))
		return true;

	*layout = WT_OVNI_LAYOUT_1;
	if (wt_ovni_parse_name(name, "thread.", ".obs", &id))
		return true;
	*layout = WT_OVNI_LAYOUT_2021;
	return wt_ovni_parse_name(name, "thread.", "", &id) &&
	       (strstr(entry->fts_path, "proc.") ||
		wt_ovni_has_sibling(entry->fts_path, "metadata.json"));
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool wt_ovni_walk_open(struct wt_ovni_walk *walk, const char *path, struct wavetap_input *input)
{
	char *const paths[] = { (char *)path, NULL };

	*walk = (struct wt_ovni_walk){ fts_open(paths, FTS_LOGICAL, compare_entries), input };
	return walk->fts;
}

/* Links can lead to one folder in more ways than any walk could follow. */
static bool enters(struct wt_ovni_walk *walk, const FTSENT *folder)
{
	const uint64_t key[] = { folder->fts_statp->st_dev, folder->fts_statp->st_ino };

	if (wt_map_get(&walk->seen, key, sizeof(key)))
		return false;
	if (folder->fts_level < DEPTH_MAX) {
		wt_map_put(&walk->seen, key, sizeof(key), walk);
		return true;
	}
	if (walk->input)
		wt_input_warn(walk->input, "%s is not searched for streams: it is %d folders deep",
			      folder->fts_path, DEPTH_MAX);
	return false;
}

const char *wt_ovni_walk_next(struct wt_ovni_walk *walk, enum wt_ovni_layout *layout)
{
	FTSENT *entry;

	while ((entry = fts_read(walk->fts)) && !stands_for_stream(entry, layout)) {
		int info = entry->fts_info;

		if (info == FTS_D && !enters(walk, entry))
			fts_set(walk->fts, entry, FTS_SKIP);
		else if (walk->input && (info == FTS_DNR || info == FTS_NS || info == FTS_ERR))
			wt_input_damage(walk->input, "%s: %s", entry->fts_path,
					strerror(entry->fts_errno));
	}
	return entry ? entry->fts_path : NULL;
}

void wt_ovni_walk_close(struct wt_ovni_walk *walk)
{
	fts_close(walk->fts);
	wt_map_clear(&walk->seen, NULL);
}
