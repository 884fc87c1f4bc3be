// SPDX-License-Identifier: MIT
/* What tells Paraver how to show a trace: labels, colours and ready-made views. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "export/paraver.h"

#define COLOURS	  64
#define VIEWS_MAX 1000
#define SLUG_SIZE 48

static const char options[] = "DEFAULT_OPTIONS\n\n"
			      "LEVEL               THREAD\n"
			      "UNITS               NANOSEC\n"
			      "LOOK_BACK           100\n"
			      "SPEED               1\n"
			      "FLAG_ICONS          ENABLED\n"
			      "NUM_OF_STATE_COLORS 1000\n"
			      "YMAX_SCALE          37\n\n\n"
			      "DEFAULT_SEMANTIC\n\n"
			      "THREAD_FUNC         State As Is\n\n\n"
			      "STATES_COLOR\n"
			      "0   {  0,   0,   0}\n";

/* A window over the whole trace, in which each row shows the last value of one type. */
static const char window[] =
	"window_type single\n"
	"window_id 1\n"
	"window_position_x 100\n"
	"window_position_y 100\n"
	"window_width 1000\n"
	"window_height 400\n"
	"window_comm_lines_enabled true\n"
	"window_flags_enabled false\n"
	"window_noncolor_mode true\n"
	"window_logical_filtered true\n"
	"window_physical_filtered false\n"
	"window_comm_fromto true\n"
	"window_comm_tagsize true\n"
	"window_comm_typeval true\n"
	"window_units Microseconds\n"
	"window_level thread\n"
	"window_scale_relative 1.0\n"
	"window_end_time_relative 1.0\n"
	"window_object appl { 1, { All } }\n"
	"window_begin_time_relative 0.0\n"
	"window_open true\n"
	"window_drawmode draw_randnotzero\n"
	"window_drawmode_rows draw_randnotzero\n"
	"window_pixel_size 1\n"
	"window_labels_to_draw 1\n"
	"window_selected_functions { 14, { {cpu, Active Thd}, {appl, Adding}, {task, Adding}, "
	"{thread, Last Evt Val}, {node, Adding}, {system, Adding}, {workload, Adding}, "
	"{from_obj, All}, {to_obj, All}, {tag_msg, All}, {size_msg, All}, {bw_msg, All}, "
	"{evt_type, =}, {evt_value, All} } }\n";

static const char *title_of(const struct wt_layer *layer, enum wt_paraver_side side)
{
	return side == WT_PARAVER_CPU ? layer->desc.cpu_title : layer->desc.title;
}

static bool is_listed(const struct wt_layer *layer, enum wt_paraver_side side)
{
	if (layer->output_id & WT_PARAVER_USED(side))
		return true;
	if (layer->index < WT_OWN_LAYERS)
		return false;
	return side == WT_PARAVER_THREAD || !(layer->desc.flags & WT_LAYER_NO_CPU_VIEW);
}

/* One of red, green and blue. Hues lie 137 degrees apart, so that neighbours differ most. */
static unsigned int shade(unsigned int value, unsigned int primary)
{
	unsigned int angle = (value * 137 + 70 + 240 * primary) % 360;
	unsigned int away = MIN(angle, 360 - angle);
	unsigned int strength = 120 - MAX(MIN(away, 120), 60);

	return 40 + strength * (value % 3 ? 210 : 150) / 60;
}

void wt_paraver_write_labels(struct wt_writer *writer, const struct wt_timeline *timeline,
			     enum wt_paraver_side side)
{
	wt_writer_printf(writer, "%s", options);
	for (unsigned int value = 1; value < COLOURS; value++)
		wt_writer_printf(writer, "%-3u {%3u, %3u, %3u}\n", value, shade(value, 0),
				 shade(value, 1), shade(value, 2));
	wt_array_for_each(at, &timeline->layers) {
		const struct wt_layer *layer = *at;

		if (!is_listed(layer, side))
			continue;
		wt_writer_printf(writer, "\n\nEVENT_TYPE\n0 %-10u %s\nVALUES\n", layer->desc.number,
				 title_of(layer, side));
		wt_array_for_each(state, &layer->states)
			wt_writer_printf(writer, "%-4" PRId64 " %s\n", (*state)->value,
					 (*state)->text);
	}
}

/* Letters and digits, with a dash before each word. */
static void make_slug(char slug[SLUG_SIZE], const char *text)
{
	bool is_in_word = false;
	size_t size = 0;

	for (; *text && size + 2 < SLUG_SIZE; text++) {
		bool is_kept = isascii(*text) && isalnum(*text);

		if (is_kept && !is_in_word)
			slug[size++] = '-';
		if (is_kept)
			slug[size++] = (char)tolower(*text);
		is_in_word = is_kept;
	}
	slug[size] = '\0';
}

static void write_view(struct wt_writer *writer, const struct wt_layer *layer, const char *title)
{
	bool is_counter = layer->desc.kind == WT_LAYER_COUNTER;

	wt_writer_printf(writer,
			 "#ParaverCFG\nConfigFile.Version: 3.4\nConfigFile.NumWindows: 1\n\n"
			 "< NEW DISPLAYING WINDOW %s >\nwindow_name %s\n%s",
			 title, title, window);
	/* Paraver leaves out what lies beyond the range of values. */
	wt_writer_printf(writer,
			 "window_minimum_y 1.0\nwindow_maximum_y %d.0\nwindow_compute_y_max %s\n",
			 INT32_MAX, is_counter ? "true" : "false");
	if (is_counter)
		wt_writer_printf(writer, "window_color_mode window_in_null_gradient_mode\n");
	wt_writer_printf(writer, "window_filter_module evt_type 1 %u\n", layer->desc.number);
}

int wt_paraver_write_views(struct wt_export *export, enum wt_paraver_side side, const char *name)
{
	size_t count = 0;

	wt_array_for_each(at, &export->timeline->layers) {
		const struct wt_layer *layer = *at;
		char slug[SLUG_SIZE], file[2 * SLUG_SIZE];
		struct wt_writer *writer;
		int err;

		if (!(layer->output_id & WT_PARAVER_USED(side)))
			continue;
		if (count++ == VIEWS_MAX)
			break;
		make_slug(slug, layer->text);
		snprintf(file, sizeof(file), "cfg/%s-%u%s.cfg", name, layer->desc.number, slug);
		err = wt_files_add(&export->files, export->path, file, &writer);
		if (err)
			return err;
		write_view(writer, layer, title_of(layer, side));
		err = wt_file_close(writer);
		if (err)
			return err;
	}
	return 0;
}
