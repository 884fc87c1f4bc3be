// SPDX-License-Identifier: MIT
/* wavetap doctor: looks at the machine, changes nothing, and says what would mend it. */
#include <glob.h>
#include <grp.h>
#include <linux/magic.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "command.h"
#include "render.h"

#define GROUP	    "wavetap"
#define DEBUGFS	    "/sys/kernel/debug"
#define CLOCKS	    "/sys/devices/system/clocksource/clocksource0/"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define ASCEND_LIBS "/usr/local/Ascend/driver/lib64"
#define IN_SOURCE   "    # in wavetap's source folder"

#ifdef __aarch64__
#define COUNTER "arch_sys_counter"
#else
#define COUNTER "tsc"
#endif

#define PRINTF(string, first) __attribute__((format(printf, string, first)))

enum { OPTION_JSON = 256 };

/* A note is about something that this machine has no use for, or that cannot be mended. */
enum verdict { OK, NOTE, PROBLEM };

static const char *const verdict_names[] = { "ok", "note", "problem" };

struct machine {
	struct utsname system;
	struct wavetap_channel_status *channels;
	size_t channel_count;
};

struct finding {
	enum verdict verdict;
	char text[1024];
	char remedy[512]; /* a command */
};

PRINTF(3, 4) static void find(struct finding *found, enum verdict verdict, const char *format, ...)
{
	va_list args;

	found->verdict = verdict;
	va_start(args, format);
	vsnprintf(found->text, sizeof(found->text), format, args);
	va_end(args);
}

#define advise(found, ...) snprintf((found)->remedy, sizeof((found)->remedy), __VA_ARGS__)

/* Whether a file matches the pattern that @format gives. */
PRINTF(1, 2) static bool exists(const char *format, ...)
{
	char pattern[512];
	glob_t matches;
	va_list args;
	int err;

	va_start(args, format);
	vsnprintf(pattern, sizeof(pattern), format, args);
	va_end(args);
	err = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &matches);
	globfree(&matches);
	return !err;
}

/* Leaves the first line of @path that contains @part, if there is one, in @line. */
static bool find_line(const char *path, const char *part, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool is_found = false;

	while (file && !is_found && fgets(line, size, file))
		is_found = strstr(line, part);
	if (file)
		fclose(file);
	line[is_found ? strcspn(line, "\n") : 0] = '\0';
	return is_found;
}

static bool has_line(const char *path, const char *part)
{
	char line[512];

	return find_line(path, part, line, sizeof(line));
}

static bool modules_are_loaded(void)
{
	return exists("/sys/module/wavetap") && exists("/sys/module/wavetap_host");
}

static bool modules_are_installed(const struct machine *machine)
{
	char path[128];

	snprintf(path, sizeof(path), "/lib/modules/%s/modules.dep", machine->system.release);
	return has_line(path, "/wavetap_host.ko");
}

static bool has_amd_gpu(void)
{
	return exists("/sys/bus/pci/drivers/amdgpu/*:*");
}

static bool has_secure_boot(void)
{
	FILE *file = fopen(SECURE_BOOT, "re");
	uint8_t variable[5]; /* four bytes of attributes, then the value */
	bool is_on = file && fread(variable, sizeof(variable), 1, file) && variable[4];

	if (file)
		fclose(file);
	return is_on;
}

static void check_module(const struct machine *machine, struct finding *found)
{
	const char *version = wavetap_version();

	if (modules_are_loaded()) {
		find(found, OK, "wavetap and wavetap_host are loaded");
	} else if (modules_are_installed(machine)) {
		find(found, PROBLEM, "the modules are installed, but not loaded");
		advise(found, "sudo wavetap setup");
	} else {
		find(found, PROBLEM,
		     "not installed for Linux %s: programs can be traced, but not fence or sched",
		     machine->system.release);
		if (exists("/usr/src/wavetap-%s/dkms.conf", version))
			advise(found, "sudo dkms install wavetap/%s && sudo wavetap setup",
			       version);
		else
			advise(found, "sudo make install-modules && sudo wavetap setup" IN_SOURCE);
	}
}

static void check_headers(const struct machine *machine, struct finding *found)
{
	const char *release = machine->system.release;

	if (exists("/lib/modules/%s/build/Makefile", release)) {
		find(found, OK, "those of Linux %s are installed", release);
		return;
	}
	find(found, modules_are_loaded() || modules_are_installed(machine) ? NOTE : PROBLEM,
	     "Linux %s has none here, so no module can be built", release);
	advise(found, "sudo %s-%s",
	       exists("/usr/bin/dnf") ? "dnf install kernel-devel" : "apt install linux-headers",
	       release);
}

static void check_secure_boot(const struct machine *machine, struct finding *found)
{
	if (!has_secure_boot()) {
		find(found, OK, "off");
	} else if (modules_are_loaded()) {
		find(found, OK, "on, and the kernel has accepted the modules");
	} else {
		find(found, PROBLEM, "on: the modules load only if their key is enrolled");
		advise(found, "sudo mokutil --import %s    # then reboot",
		       exists("/var/lib/shim-signed/mok/MOK.der") ?
			       "/var/lib/shim-signed/mok/MOK.der" :
			       "/var/lib/dkms/mok.pub");
	}
}

static void check_lockdown(const struct machine *machine, struct finding *found)
{
	char modes[128];

	if (!find_line("/sys/kernel/security/lockdown", "[", modes, sizeof(modes)) ||
	    strstr(modes, "[none]")) {
		find(found, OK, "none");
		return;
	}
	find(found, has_amd_gpu() ? PROBLEM : NOTE, "on, which keeps an AMD GPU's waves from view");
	if (has_secure_boot())
		advise(found, "sudo mokutil --disable-validation    # then reboot");
	else
		advise(found, "sudo sed -i 's/lockdown=[a-z]*//' /etc/default/grub && "
			      "sudo update-grub    # then reboot");
}

static void check_debugfs(const struct machine *machine, struct finding *found)
{
	struct statfs mounted;

	if (!statfs(DEBUGFS, &mounted) && mounted.f_type == DEBUGFS_MAGIC) {
		find(found, OK, "mounted");
		return;
	}
	find(found, has_amd_gpu() ? PROBLEM : NOTE,
	     "not mounted; an AMD GPU's waves are read there");
	advise(found, "sudo mount -t debugfs none " DEBUGFS);
}

static void check_rules(const struct machine *machine, struct finding *found)
{
	if (exists("{/etc,/run,/lib,/usr/lib,/usr/local/lib}/udev/rules.d/*-wavetap.rules")) {
		find(found, OK, "the rules are installed");
		return;
	}
	find(found, PROBLEM, "no rules: devices are not served as they come, and nodes are root's");
	advise(found, "sudo make install" IN_SOURCE);
}

static bool lists_user(const struct group *group)
{
	const struct passwd *user = getpwuid(geteuid());

	for (char **member = group->gr_mem; user && *member; member++)
		if (!strcmp(*member, user->pw_name))
			return true;
	return false;
}

static void check_group(const struct machine *machine, struct finding *found)
{
	const struct group *group = getgrnam(GROUP);

	if (!group) {
		find(found, geteuid() ? PROBLEM : NOTE, "there is no group " GROUP);
		advise(found,
		       "sudo groupadd --system " GROUP " && sudo usermod -aG " GROUP " \"$USER\"");
	} else if (!geteuid()) {
		find(found, OK, "root may read every channel");
	} else if (getegid() == group->gr_gid || group_member(group->gr_gid)) {
		find(found, OK, "you are in the group " GROUP);
	} else if (lists_user(group)) {
		find(found, PROBLEM, "you joined the group " GROUP " after this login");
		advise(found, "newgrp " GROUP);
	} else {
		find(found, PROBLEM,
		     "only the group " GROUP " may read devices, and you are not in it");
		advise(found, "sudo usermod -aG " GROUP " \"$USER\" && newgrp " GROUP);
	}
}

static void check_clock(const struct machine *machine, struct finding *found)
{
	char source[64];

	find_line(CLOCKS "current_clocksource", "", source, sizeof(source));
	if (!strcmp(source, COUNTER)) {
		find(found, OK, "the kernel keeps time by the CPU's counter, and so does wavetap");
		return;
	}
	find(found, NOTE, "the clock source is %s, so a timestamp costs more than with " COUNTER,
	     source[0] ? source : "unknown");
	if (has_line(CLOCKS "available_clocksource", COUNTER " "))
		advise(found, "echo " COUNTER " | sudo tee " CLOCKS "current_clocksource");
}

static int ignore_batch(const struct wavetap_batch *batch, void *context)
{
	return 0;
}

/* Leaves the cause of a failure in @found. */
static bool can_enable(const char *device, const char *kind, struct finding *found)
{
	struct wavetap_reader *reader = NULL;
	int err = wavetap_reader_open(NULL, ignore_batch, NULL, &reader);

	err = err ?: wavetap_enable(reader, device, kind);
	if (err)
		find(found, PROBLEM, "%s", wavetap_error());
	wavetap_reader_close(reader);
	return !err;
}

/* This kind opens a GPU's files, and reads no register. */
#define WAVES_CHECK "waves-check"

static void check_amdgpu(const struct machine *machine, struct finding *found)
{
	find(found, OK, "the amdgpu driver has no GPU here");
	for (size_t i = 0; i < machine->channel_count; i++) {
		const struct wavetap_channel_status *status = &machine->channels[i];
		const char *device = status->channel.device;

		if (!strstr(status->channel.desc.kinds, WAVES_CHECK))
			continue;
		if (!can_enable(device, WAVES_CHECK, found)) {
			if (status->embedded && geteuid())
				advise(found, "sudo systemctl restart wavetap-serve@%s", device);
			return;
		}
		find(found, OK, "waves can be read");
	}
}

static void check_ascend(const struct machine *machine, struct finding *found)
{
	for (size_t i = 0; i < machine->channel_count; i++) {
		if (!strncmp(machine->channels[i].channel.device, "npu", strlen("npu"))) {
			find(found, OK, "libascend_hal.so is loaded, and has NPUs");
			return;
		}
	}
	find(found, OK, "the Ascend driver has no NPU here");
	/* With no such device this starts nothing, and says why there is none. */
	if (exists("/dev/davinci[0-9]*") && !can_enable("npu0", "kernel", found))
		advise(found, "export LD_LIBRARY_PATH=" ASCEND_LIBS "/driver:" ASCEND_LIBS
			      "/common${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
}

static void check_build(const struct machine *machine, struct finding *found)
{
#if !defined(HAVE_LIBUDEV)
	find(found, PROBLEM, "without libudev: the module's channels and AMD GPUs are not found");
#elif !defined(HAVE_LIBKMOD)
	find(found, NOTE, "without libkmod: modprobe must do the work of 'wavetap setup'");
#else
	find(found, OK, "version %s, with libudev and libkmod", wavetap_version());
#endif
	if (found->verdict != OK)
		advise(found, "tools/bootstrap build && sudo make install" IN_SOURCE);
}

/* In the order in which to mend them. */
static const struct check {
	const char *name;
	void (*run)(const struct machine *machine, struct finding *found);
} checks[] = {
	{ "build", check_build },
	{ "headers", check_headers },
	{ "secure-boot", check_secure_boot },
	{ "module", check_module },
	{ "lockdown", check_lockdown },
	{ "debugfs", check_debugfs },
	{ "udev", check_rules },
	{ "group", check_group },
	{ "clock", check_clock },
	{ "amdgpu", check_amdgpu },
	{ "ascend", check_ascend },
};

static struct json_object *describe(const char *name, const struct finding *found)
{
	struct json_object *row = json_object_new_object();

	if (!row)
		return NULL;
	json_object_object_add(row, "check", json_object_new_string(name));
	json_object_object_add(row, "status",
			       json_object_new_string(verdict_names[found->verdict]));
	json_object_object_add(row, "finding", json_object_new_string(found->text));
	json_object_object_add(row, "remedy",
			       found->remedy[0] ? json_object_new_string(found->remedy) : NULL);
	return row;
}

static int print_json(const struct finding *findings)
{
	struct json_object *result = json_object_new_object(), *rows = json_object_new_array();
	bool is_whole = result && rows && !json_object_object_add(result, "checks", rows);
	int status;

	for (size_t i = 0; is_whole && i < ARRAY_SIZE(checks); i++)
		is_whole = !json_object_array_add(rows, describe(checks[i].name, &findings[i]));
	status = render(is_whole ? result : NULL, true);
	json_object_put(result);
	return status;
}

static int print_text(const struct finding *findings)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		printf("%-8s %-12s %s\n", verdict_names[findings[i].verdict], checks[i].name,
		       findings[i].text);
		if (findings[i].remedy[0])
			printf("%22s$ %s\n", "", findings[i].remedy);
	}
	return STATUS_DONE;
}

/* A cause may quote a path or a server's words. */
static void escape(struct finding *found)
{
	char *safe = wavetap_escape(found->text);

	find(found, found->verdict, "%s", safe ?: "out of memory");
	free(safe);
}

static int examine(const struct machine *machine, bool as_json)
{
	struct finding findings[ARRAY_SIZE(checks)] = { 0 };
	int status = STATUS_DONE;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		checks[i].run(machine, &findings[i]);
		escape(&findings[i]);
		if (findings[i].verdict == PROBLEM)
			status = STATUS_FAILED;
	}
	return (as_json ? print_json(findings) : print_text(findings)) ?: status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, OPTION_JSON },
						 { 0 } };
	struct machine machine = { 0 };
	bool as_json = false;
	int status;

	while (next_option(argc, argv, options, false) != -1)
		as_json = true;
	if (optind < argc)
		usage_error("doctor takes no arguments");
	if (wavetap_init())
		return library_failure();
	uname(&machine.system);
	if (wavetap_list(&machine.channels, &machine.channel_count))
		status = library_failure();
	else
		status = examine(&machine, as_json);
	free(machine.channels);
	wavetap_shutdown();
	return status;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "say what is missing, and how to mend it",
	.help = "Usage: wavetap doctor [--json]\n"
		"\n"
		"Checks the modules, the kernel's headers, Secure Boot, lockdown, debugfs, the udev\n"
		"rules, the group, the clock and the drivers, and prints the command that mends each.\n"
		"It changes nothing. The exit status is 1 if there is a problem; a note is none.\n"
		"Tracing a program works whatever it finds.\n"
		"\n"
		"  --json  print JSON\n"
		"\n"
		"Examples:\n"
		"  wavetap doctor\n"
		"  wavetap doctor --json | jq -r '.checks[].remedy // empty'\n",
	.run = run,
};
