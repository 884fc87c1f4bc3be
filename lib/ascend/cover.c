// SPDX-License-Identifier: MIT
#include "ascend/cover.h"

#include <errno.h>

static int64_t covered_before(const struct wt_npu_piece *piece, int64_t time)
{
	return piece->total - (piece->end > time ? piece->end - time : 0);
}

int wt_npu_cover_insert(struct wt_npu_cover *cover, int64_t start, int64_t end)
{
	struct wt_npu_piece *first, *last, *top, merged;
	int64_t added;

	if (wt_array_reserve(&cover->pieces, cover->pieces.count + 2))
		return -ENOMEM;
	if (!cover->pieces.count)
		cover->pieces.items[cover->pieces.count++] =
			(struct wt_npu_piece){ INT64_MIN, INT64_MIN };
	top = &cover->pieces.items[cover->pieces.count - 1];
	for (last = top; last->start > end;)
		last--;
	for (first = last; first->start >= start;)
		first--;
	added = end - start - (covered_before(last, end) - covered_before(first, start));
	merged = (struct wt_npu_piece){ start, MAX(end, last->end), last->total + added };
	if (first->end >= start)
		merged.start = first->start;
	else
		first++;
	memmove(first + 1, last + 1, (top - last) * sizeof(*top));
	*first = merged;
	top += first - last;
	cover->pieces.count = top + 1 - cover->pieces.items;
	while (first++ < top)
		first->total += added;
	return 0;
}

int wt_npu_cover_copy(struct wt_npu_cover *cover, const struct wt_npu_cover *from)
{
	wt_array_for_each(piece, &from->pieces)
		if (wt_array_add(&cover->pieces, *piece))
			return -ENOMEM;
	return 0;
}

void wt_npu_cover_thin(struct wt_npu_cover *cover, const int64_t *starts, size_t count)
{
	struct wt_npu_piece *pieces = cover->pieces.items;
	size_t kept = 1, next = 0;

	for (size_t i = 1; i < cover->pieces.count; i++) {
		while (next < count && starts[next] <= pieces[i].start)
			next++;
		if (i >= cover->pieces.count / 2 ||
		    (next < count && starts[next] <= pieces[i + 1].start))
			pieces[kept++] = pieces[i];
	}
	cover->pieces.count = MIN(kept, cover->pieces.count);
}
