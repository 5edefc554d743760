// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the initramfs to the root: read-only disks, stacked under a layer in memory. */
#include <glob.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "agent.h"

#define PORT_POLL_US 1000

static void mount_new(const char *type, const char *source, const char *target, unsigned long flags,
		      const char *options)
{
	make_directories(target);
	if (mount(source, target, type, flags, options))
		err(EXIT_FAILURE, "cannot mount %s on %s", type, target);
}

/* Their names sort in the order in which they need each other. */
static void load_modules(void)
{
	glob_t modules = {};

	glob("/modules/*", 0, NULL, &modules);
	for (size_t i = 0; i < modules.gl_pathc; i++) {
		int fd = must(open(modules.gl_pathv[i], O_RDONLY));

		must(syscall(SYS_finit_module, fd, "", 0));
		close(fd);
		unlink(modules.gl_pathv[i]);
	}
	globfree(&modules);
}

static void mount_root(void)
{
	char options[1024] = "upperdir=/changes/upper,workdir=/changes/work,lowerdir=";
	glob_t disks;

	if (glob("/dev/vd?", 0, NULL, &disks))
		errx(EXIT_FAILURE, "there is no disk");
	for (size_t i = disks.gl_pathc; i--;) {
		char *layer = options + strlen(options);

		sprintf(layer, "/layers%s", disks.gl_pathv[i]);
		mount_new("erofs", disks.gl_pathv[i], layer, MS_RDONLY, NULL);
		strcat(layer, i ? ":" : "");
	}
	globfree(&disks);

	mount_new("tmpfs", "changes", "/changes", 0, "size=90%");
	make_directories("/changes/upper");
	make_directories("/changes/work");
	mount_new("overlay", "root", "/root", 0, options);

	must(mount("/dev", "/root/dev", NULL, MS_MOVE, NULL));
	must(mount("/sys", "/root/sys", NULL, MS_MOVE, NULL));
	must(chdir("/root"));
	must(mount(".", "/", NULL, MS_MOVE, NULL));
	must(chroot("."));
}

void boot(void)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };

	load_modules();
	mount_new("devtmpfs", "dev", "/dev", 0, NULL);
	mount_new("sysfs", "sys", "/sys", 0, NULL);
	mount_new("debugfs", "debug", "/sys/kernel/debug", 0, NULL);
	mount_new("tracefs", "trace", "/sys/kernel/tracing", 0, NULL);
	mount_new("devpts", "pts", "/dev/pts", 0, NULL);
	mount_new("tmpfs", "shm", "/dev/shm", 0, NULL);
	if (getenv("WEFT_SNAPSHOT"))
		await_resume();
	mount_root();

	mount_new("proc", "proc", "/proc", 0, NULL);
	mount_new("tmpfs", "tmp", "/tmp", 0, NULL);
	must(symlink("/proc/self/fd", "/dev/fd"));
	must(symlink("fd/0", "/dev/stdin"));
	must(symlink("fd/1", "/dev/stdout"));
	must(symlink("fd/2", "/dev/stderr"));
	make_directories(HOST_FILES);

	must(setrlimit(RLIMIT_MEMLOCK, &unlimited));
	must(setrlimit(RLIMIT_CORE, &unlimited));
}

/* Returns the descriptor of the port in that folder of sysfs, or -1 if it has another name. */
static int open_if_named(const char *folder, const char *wanted)
{
	char path[128], name[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/name", folder);
	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fscanf(file, "%31s", name) != 1)
		name[0] = '\0';
	fclose(file);

	snprintf(path, sizeof(path), "/dev/%s", basename(folder));
	return strcmp(name, wanted) ? -1 : must(open(path, O_RDWR | O_CLOEXEC));
}

/* The host adds each port, names it and connects to it, some time after the driver has bound. */
int open_port(const char *name)
{
	struct pollfd port = { .fd = -1, .events = POLLOUT };

	for (;; usleep(PORT_POLL_US)) {
		glob_t ports = {};

		glob("/sys/class/virtio-ports/*", 0, NULL, &ports);
		for (size_t i = 0; i < ports.gl_pathc && port.fd < 0; i++)
			port.fd = open_if_named(ports.gl_pathv[i], name);
		globfree(&ports);
		if (poll(&port, 1, 0) > 0 && port.revents == POLLOUT)
			return port.fd;
	}
}
