// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The point at which weftlab/snapshot.py saves a machine, and from which each guest goes on. */
#include <linux/rtc.h>
#include <sys/io.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <time.h>

#include "agent.h"

/* QEMU's debug console reads as its own number. Only a resumed machine has one. */
#define DEBUGCON_PORT 0xe9
#define RESUME_POLL_US 2000

static void set_time_from_rtc(void)
{
	int fd = must(open("/dev/rtc0", O_RDONLY));
	struct timespec now = {};
	/* struct rtc_time is the start of it. */
	struct tm date = {};

	must(ioctl(fd, RTC_RD_TIME, &date));
	close(fd);
	now.tv_sec = timegm(&date);
	must(clock_settime(CLOCK_REALTIME, &now));
}

static void rescan_pci(void)
{
	int fd = must(open("/sys/bus/pci/rescan", O_WRONLY));

	must(write(fd, "1", 1));
	close(fd);
}

void await_resume(void)
{
	char random;

	/* The first call gathers entropy for a while. The kernel reseeds itself when it resumes. */
	must(getrandom(&random, sizeof(random), 0));
	must(ioperm(DEBUGCON_PORT, 1, true));
	warnx("waiting to be resumed");
	while (inb(DEBUGCON_PORT) != DEBUGCON_PORT)
		usleep(RESUME_POLL_US);
	must(ioperm(DEBUGCON_PORT, 1, false));

	set_time_from_rtc();
	rescan_pci();
}
