// SPDX-License-Identifier: MIT
/* Stands in for libFuzzer: runs the files given, or else the target's corpus, and speaks TAP. */
#include <errno.h>
#include <glob.h>

#include "fuzz/support/fuzz.h"

static void replay(const char *path)
{
	struct bytes input = read_file(path);

	LLVMFuzzerTestOneInput(input.data, input.size);
	free((void *)input.data);
}

int main(int argc, char **argv)
{
	glob_t corpus = { 0 };
	char pattern[128], **paths = argv + 1;

	setlinebuf(stdout);
	fuzz_every_output = true;
	LLVMFuzzerInitialize(&argc, &argv);
	if (argc == 1) {
		snprintf(pattern, sizeof(pattern), "tests/fuzz/corpus/%s/*",
			 program_invocation_short_name);
		require(!glob(pattern, 0, NULL, &corpus));
		paths = corpus.gl_pathv;
	}
	for (; *paths; paths++) {
		printf("# %s\n", *paths);
		replay(*paths);
	}
	globfree(&corpus);
	printf("ok 1 - %s\n1..1\n", program_invocation_short_name);
	return 0;
}
