// SPDX-License-Identifier: MIT
#include "export/export.h"

#include "util/error.h"

static const struct wt_exporter *const exporters[] = {
	&wt_perfetto_exporter,
	&wt_paraver_exporter,
	&wt_csv_exporter,
};

static int run(const struct wt_exporter *exporter, struct wavetap_input *input, const char *path,
	       const struct wavetap_export_options *options)
{
	const struct wt_window window = { options->from_ns, options->to_ns };
	struct wt_export *export = calloc(1, exporter->size);
	int err;

	if (!export)
		return wt_no_memory();
	export->input = input;
	export->timeline = input->timeline;
	export->path = path;
	export->files.input = input->path;
	export->files.may_replace = options->flags & WAVETAP_EXPORT_FORCE;
	export->files.error = &export->output.error;
	export->files.workers = &input->workers;

	err = exporter->start(export) ?:
		      wt_input_export(input, &export->output, &window, exporter->order);
	if (!err && exporter->finish)
		err = exporter->finish(export, input->end);
	err = err ?: input->timeline->error;
	err = err ?: wt_files_commit(&export->files);

	if (exporter->release)
		exporter->release(export);
	wt_files_free(&export->files);
	free(export);
	return err;
}

int wavetap_export(struct wavetap_input *input, const char *format, const char *path,
		   const struct wavetap_export_options *options)
{
	struct wavetap_export_options own;
	int err = wt_copy_options(&own, sizeof(own), options);

	if (err)
		return err;
	if (own.flags & ~WAVETAP_EXPORT_FORCE)
		return wt_fail(-EINVAL, "unknown export flags 0x%x", own.flags);
	if (own.from_ns < 0 || (own.to_ns && own.to_ns <= own.from_ns))
		return wt_fail(-EINVAL, "the window must start at 0 or later, and before its end");
	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++)
		if (!strcmp(format, exporters[i]->name))
			return run(exporters[i], input, path, &own);
	return wt_fail(-EINVAL, "unknown format '%s': there are perfetto, paraver and csv", format);
}
