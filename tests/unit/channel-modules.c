// SPDX-License-Identifier: MIT
/* What a user is told when the kernel refuses a module. Nothing is loaded. */
#include <errno.h>

#include <libkmod.h>

#include <wavetap/channel.h>

#include "support/test.h"

static int refusal;

/* Takes the place of libkmod's. */
int kmod_module_probe_insert_module(
	struct kmod_module *mod, unsigned int flags, const char *extra_options,
	int (*run_install)(struct kmod_module *m, const char *cmdline, void *data),
	const void *data,
	void (*print_action)(struct kmod_module *m, bool install, const char *options))
{
	return refusal;
}

static void each_refusal_has_its_remedy(void **state)
{
	static const struct {
		int error;
		const char *words;
	} cases[] = {
		{ -ENOENT, "not installed" },	  { -EPERM, "sudo wavetap setup" },
		{ -EKEYREJECTED, "Secure Boot" }, { -ENOKEY, "mokutil --import" },
		{ -ENOEXEC, "build it again" },	  { -ENOMEM, "module wavetap into Linux" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		refusal = cases[i].error;
		assert_fails(wavetap_load_modules(), refusal, cases[i].words);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(each_refusal_has_its_remedy) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
