// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "log.h"
#include "loop.h"
#include "sched.h"

/* Work items between two looks at the sockets: a guest waits this long for a register read. */
#define WORK_BUDGET 32

/*
 * Waking us costs a guest as much as its doorbell does. So while messages come less than this
 * apart, we do not sleep between them. At any other time a guest may want our processor, even
 * after the few doorbells that one request rings: its receiver has yet to run.
 */
#define LINGER_NS (10 * NSEC_PER_USEC)
#define LINGER_AFTER 4

static int epoll_fd;
static bool stopping;

static void watch_control(struct watch *watch, int operation, u32 events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	if (epoll_ctl(epoll_fd, operation, watch->fd, &event))
		die("cannot watch a socket: %m");
}

void watch_start(struct watch *watch, int fd)
{
	watch->fd = fd;
	watch_control(watch, EPOLL_CTL_ADD, EPOLLIN);
}

void watch_stop(struct watch *watch)
{
	/* This fails only if a library has closed the descriptor, which also stops the watch. */
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	watch->fd = -1;
}

void watch_output(struct watch *watch, bool wanted)
{
	watch_control(watch, EPOLL_CTL_MOD, wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void watch_listen(struct watch *watch, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd;

	if (strlen(path) >= sizeof(address.sun_path))
		die("%s: too long for a socket's name", path);
	memcpy(address.sun_path, path, strlen(path));

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(fd, SOMAXCONN))
		die("cannot listen on %s: %m", path);
	watch_start(watch, fd);
}

int watch_accept(struct watch *listener)
{
	return accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static u64 monotonic_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void signal_ready(struct watch *watch)
{
	stopping = true;
}

void loop_init(void)
{
	static struct watch signals = { .ready = signal_ready };
	sigset_t set;

	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_fd < 0)
		die("cannot create the event loop: %m");

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	sigprocmask(SIG_BLOCK, &set, NULL);
	watch_start(&signals, signalfd(-1, &set, SFD_CLOEXEC));
	signal(SIGPIPE, SIG_IGN);
	time_advance(monotonic_time());
}

/* Rounding up to milliseconds keeps an endless RNR retry from taking a whole processor. */
static int sleep_limit(void)
{
	u64 deadline = time_next_deadline();

	if (deadline == TIME_NEVER)
		return -1;
	return min(DIV_ROUND_UP(deadline - time_now(), NSEC_PER_MSEC), INT_MAX);
}

void loop_run(void)
{
	u64 latest = 0, linger_until = 0;
	unsigned int streak = 0;

	while (!stopping) {
		struct epoll_event events[32];
		bool busy = work_run(WORK_BUDGET);
		int count;

		busy |= time_now() < linger_until;
		count = epoll_wait(epoll_fd, events, ARRAY_SIZE(events), busy ? 0 : sleep_limit());
		if (count < 0 && errno != EINTR)
			die("cannot wait for events: %m");

		time_advance(monotonic_time());
		if (count > 0) {
			streak = time_now() - latest < LINGER_NS ? streak + 1 : 0;
			if (streak >= LINGER_AFTER)
				linger_until = time_now() + LINGER_NS;
			latest = time_now();
		}
		for (int i = 0; i < count; i++) {
			struct watch *watch = events[i].data.ptr;

			watch->ready(watch);
		}
	}
}
