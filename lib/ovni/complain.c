// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "ovni/decoder.h"

#define CAUSE_SIZE 1024

static bool is_new_cause(struct wt_ovni_thread *thread, const char *format)
{
	for (size_t i = 0; i < WT_OVNI_CAUSES_TOLD && thread->causes[i] != format; i++) {
		if (!thread->causes[i]) {
			thread->causes[i] = format;
			return true;
		}
	}
	return false;
}

void wt_ovni_complain(struct wt_ovni_thread *thread, const struct wt_record *record,
		      const char *format, ...)
{
	char cause[CAUSE_SIZE], letters[4], code[8] = "";
	va_list arguments;

	if (!is_new_cause(thread, format)) {
		thread->decoder->untold++;
		return;
	}
	if (record->type)
		snprintf(code, sizeof(code), "%s: ", wt_ovni_letters(record->type, letters));
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);

	if (thread->process->layout == WT_OVNI_RECORDED)
		wt_stream_warn(thread->stream, record, "%s%s", code, cause);
	else
		wt_stream_damage(thread->stream, record, "%s%s", code, cause);
}

void wt_ovni_complain_of(struct wt_ovni_process *process, const char *format, ...)
{
	struct wavetap_input *input = process->decoder->input;
	char cause[CAUSE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);

	if (process->layout == WT_OVNI_RECORDED)
		wt_input_warn(input, "%s: %s", process->origin, cause);
	else
		wt_input_damage(input, "%s: %s", process->origin, cause);
}
