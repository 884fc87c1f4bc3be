// SPDX-License-Identifier: MIT
/* Loading the modules. */
#include <sys/utsname.h>
#include <unistd.h>

#ifdef HAVE_LIBKMOD
#include <libkmod.h>
#endif

#include "channel/library.h"
#include "channel/tap.h"
#include "util/clock.h"
#include "util/error.h"

#ifdef HAVE_LIBKMOD

#define NODE_POLL_US 10000

static const struct module {
	const char *name;
	const char *node; /* the last that it makes */
} modules[] = {
	{ "wavetap", WT_CONTROL_NODE },
	{ "wavetap_host", WT_NODE_FOLDER "/host/sched" },
};

#define UNSIGNED_REMEDY \
	"the kernel takes only signed modules (Secure Boot): enrol the key that signed it, for DKMS with 'sudo mokutil --import /var/lib/dkms/mok.pub', and reboot"
#define MISMATCH_REMEDY "it does not fit the running kernel: build it again, and see dmesg"

static const struct {
	int error;
	const char *remedy;
} remedies[] = {
	{ ENOENT,
	  "it is not installed for the running kernel: build and install it, or run 'sudo depmod' if it is" },
	{ EPERM,
	  "that takes root, outside a container, and a kernel that is not locked down: try 'sudo wavetap setup'" },
	{ EKEYREJECTED, UNSIGNED_REMEDY },
	{ ENOKEY, UNSIGNED_REMEDY },
	{ ENOEXEC, MISMATCH_REMEDY },
	{ EINVAL, MISMATCH_REMEDY },
	{ ENOSYS, "the running kernel cannot load modules" },
};

static int explain(const char *name, int error)
{
	const char *cause = strerror(-error);
	struct utsname system;

	uname(&system);
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (remedies[i].error == -error)
			cause = remedies[i].remedy;
	return wt_fail(error, "cannot load the module %s into Linux %s: %s", name, system.release,
		       cause);
}

static int load(struct kmod_ctx *kmod, const char *name)
{
	struct kmod_module *module;
	int err = kmod_module_new_from_name(kmod, name, &module);

	if (err < 0)
		return explain(name, err);
	/* This follows modprobe's configuration, and does nothing to one that is loaded. */
	err = kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL);
	kmod_module_unref(module);
	return err ? explain(name, err < 0 ? err : -EIO) : 0;
}

static int wait_for_node(const struct module *module)
{
	int64_t deadline = wt_monotonic_ns() + WT_TIMEOUT_MS * NS_PER_MS;

	while (access(module->node, F_OK) && errno == ENOENT) {
		if (wt_monotonic_ns() > deadline)
			return wt_fail(
				-ETIMEDOUT,
				"%s is loaded, but %s did not appear: /dev must be a devtmpfs",
				module->name, module->node);
		usleep(NODE_POLL_US);
	}
	return 0;
}

int wavetap_load_modules(void)
{
	struct kmod_ctx *kmod = kmod_new(NULL, NULL);
	int err = 0;

	if (!kmod)
		return wt_fail(-EIO, "libkmod cannot read its configuration");
	kmod_set_log_priority(kmod, -1); /* it would print */
	for (size_t i = 0; !err && i < ARRAY_SIZE(modules); i++)
		err = load(kmod, modules[i].name) ?: wait_for_node(&modules[i]);
	kmod_unref(kmod);
	return err;
}

#else /* HAVE_LIBKMOD */

int wavetap_load_modules(void)
{
	return wt_fail(
		-EOPNOTSUPP,
		"this wavetap was built without libkmod: run 'sudo modprobe -a wavetap wavetap_host'");
}

#endif /* HAVE_LIBKMOD */
