// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * weft-agent ask WORD...	sends a request to the host, and prints the answer
 * weft-agent uevents		prints the kernel's events for network and RDMA devices
 */
#include <signal.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>

#include "agent.h"

static LIST_HEAD(, watch) watches;
static size_t num_watches;
static bool watch_was_closed;
static struct watch host;

void watch_start(struct watch *watch)
{
	LIST_INSERT_HEAD(&watches, watch, entry);
	num_watches++;
}

void watch_close(struct watch *watch)
{
	if (watch->fd < 0)
		return;
	LIST_REMOVE(watch, entry);
	num_watches--;
	close(watch->fd);
	watch->fd = -1;
	watch_was_closed = true;
}

static void poll_watches(void)
{
	struct watch *polled[num_watches], *watch;
	struct pollfd fds[num_watches];
	size_t count = 0;

	LIST_FOREACH(watch, &watches, entry) {
		polled[count] = watch;
		fds[count++] = (struct pollfd){ watch->fd, watch->events };
	}
	must(TEMP_FAILURE_RETRY(poll(fds, count, -1)));

	/* One that was closed may have been freed too. The next poll finds what is left to do. */
	watch_was_closed = false;
	for (size_t i = 0; i < count && !watch_was_closed; i++)
		if (fds[i].revents)
			polled[i]->ready(polled[i], fds[i].revents);
}

/* The host always reads, so this does not wait for long. */
void send_frame(enum frame_type type, uint32_t channel, const void *data, uint32_t len)
{
	struct frame *frame = allocate(sizeof(*frame) + len);

	*frame = (struct frame){ type, channel, len };
	if (len)
		memcpy(frame + 1, data, len);
	if (!write_all(host.fd, frame, sizeof(*frame) + len))
		err(EXIT_FAILURE, "cannot write to the host");
	free(frame);
}

static void host_ready(struct watch *watch, short events)
{
	struct frame frame;
	char *data;

	read_all(host.fd, &frame, sizeof(frame));
	data = allocate(frame.len + 1);
	read_all(host.fd, data, frame.len);

	if (frame.type == FRAME_ANSWER) {
		request_answer(frame.channel, data, frame.len);
	} else if (frame.type == FRAME_MOUNT) {
		files_mount(data, data + strlen(data) + 1);
	} else if (frame.type == FRAME_POWER_OFF) {
		must(reboot(RB_POWER_OFF));
	} else {
		command_frame(&frame, data);
		return;
	}
	free(data);
}

static void child_ended(struct watch *watch, short events)
{
	struct signalfd_siginfo signal;

	read_all(watch->fd, &signal, sizeof(signal));
	commands_reap();
}

static void serve(void)
{
	struct watch children = { .events = POLLIN, .ready = child_ended };
	sigset_t signals;

	boot();
	/* Blocked rather than ignored, since a command would inherit that. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	children.fd = must(signalfd(-1, &signals, SFD_CLOEXEC));
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	watch_start(&children);

	files_start();
	requests_listen();
	ssh_listen();
	host = (struct watch){ .fd = open_port("agent"), .events = POLLIN, .ready = host_ready };
	watch_start(&host);
	for (;;)
		poll_watches();
}

int main(int argc, char **argv)
{
	if (getpid() == 1 && !strcmp(argv[0], "/init"))
		serve();
	if (argc > 2 && !strcmp(argv[1], "ask"))
		return request_send(argv + 2);
	if (argc == 2 && !strcmp(argv[1], "uevents"))
		return print_uevents();
	errx(2, "usage: weft-agent ask WORD... | weft-agent uevents");
}
