/* SPDX-License-Identifier: MIT */
/*
 * The union of intervals, each added once it has ended, so that one whose end
 * is lost can be left out.
 */
#ifndef WT_ASCEND_COVER_H
#define WT_ASCEND_COVER_H

#include "util/array.h"

struct wt_npu_piece {
	int64_t start, end;
	int64_t total; /* covered up to its end */
};

/* Disjoint pieces in time order. All zeros is an empty one. */
struct wt_npu_cover {
	WT_ARRAY(struct wt_npu_piece) pieces;
};

int wt_npu_cover_insert(struct wt_npu_cover *cover, int64_t start, int64_t end);

static WT_INLINE int wt_npu_cover_add(struct wt_npu_cover *cover, int64_t start, int64_t end)
{
	size_t count = cover->pieces.count;
	struct wt_npu_piece *top;
	bool is_apart;

	if (unlikely(count - 1 >= cover->pieces.capacity - 1 || !count))
		return wt_npu_cover_insert(cover, start, end);
	top = &cover->pieces.items[count - 1];
	if (unlikely(end < top->end))
		return wt_npu_cover_insert(cover, start, end);
	/* The first piece starts before all time. */
	while (top->start >= start)
		top--;
	is_apart = start > top->end;
	top[is_apart] = (struct wt_npu_piece){ is_apart ? start : top->start, end,
					       top->total + end - MAX(start, top->end) };
	cover->pieces.count = top + is_apart + 1 - cover->pieces.items;
	return 0;
}

/* Into an empty one. */
int wt_npu_cover_copy(struct wt_npu_cover *cover, const struct wt_npu_cover *from);

static inline int64_t wt_npu_cover_total(const struct wt_npu_cover *cover)
{
	return cover->pieces.count ? cover->pieces.items[cover->pieces.count - 1].total : 0;
}

/*
 * Forgets the older half of the pieces, but for those that intervals from
 * @starts, which are sorted, will need. Totals stay as they are.
 */
void wt_npu_cover_thin(struct wt_npu_cover *cover, const int64_t *starts, size_t count);

#endif
