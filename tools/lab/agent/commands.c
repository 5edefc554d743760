// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that the host runs, with their input, output, signals and status. */
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <utmp.h>

#include "agent.h"

#define CHUNK_SIZE 32000
/* Frames of output that the host has yet to take. Beyond that the command waits, as for a pipe. */
#define WINDOW 4
/* More than any pipe holds */
#define DRAIN_CHUNKS 40

/* It is followed by the directory, the variables and the arguments, each ended by a zero. */
struct run_request {
	struct winsize terminal; /* with no rows, the command gets pipes */
	uint32_t merge_output;
	uint32_t num_variables;
	char strings[];
};

struct command {
	uint32_t channel;
	pid_t pid; /* 0 once it has ended */
	bool terminal;
	struct watch input, output[2];
	unsigned int unacknowledged;
	/* The frame of input that it has yet to take */
	char *pending;
	uint32_t pending_len, pending_done;

	LIST_ENTRY(command) entry;
};

static LIST_HEAD(, command) commands;

static void set_unacknowledged(struct command *command, unsigned int count)
{
	command->unacknowledged = count;
	for (int i = 0; i < 2; i++)
		command->output[i].events = count < WINDOW ? POLLIN : 0;
}

static void end_input_frame(struct command *command)
{
	free(command->pending);
	command->pending = NULL;
	command->input.events = 0;
	send_frame(FRAME_ACK, command->channel, NULL, 0);
}

static void close_input(struct command *command)
{
	watch_close(&command->input);
	if (command->pending)
		end_input_frame(command);
}

static void input_ready(struct watch *watch, short events)
{
	struct command *command = watch->owner;
	ssize_t done = -1;

	errno = EPIPE;
	if (command->pending && !(events & (POLLERR | POLLHUP)))
		done = write(watch->fd, command->pending + command->pending_done,
			     command->pending_len - command->pending_done);
	if (done < 0) {
		if (errno != EAGAIN)
			close_input(command);
		return;
	}
	command->pending_done += done;
	if (command->pending_done == command->pending_len)
		end_input_frame(command);
}

/* Returns whether there may be more at once. */
static bool relay_output(struct watch *watch)
{
	struct command *command = watch->owner;
	char chunk[CHUNK_SIZE];
	ssize_t len = watch->fd < 0 ? 0 : read(watch->fd, chunk, sizeof(chunk));

	if (len <= 0) {
		if (!len || errno != EAGAIN)
			watch_close(watch);
		return false;
	}
	send_frame(watch == command->output ? FRAME_STDOUT : FRAME_STDERR, command->channel, chunk,
		   len);
	set_unacknowledged(command, command->unacknowledged + 1);
	return true;
}

static void free_if_done(struct command *command)
{
	if (command->pid || command->output[0].fd >= 0 || command->output[1].fd >= 0)
		return;
	send_frame(FRAME_CLOSED, command->channel, NULL, 0);
	LIST_REMOVE(command, entry);
	free(command);
}

/* A pipe that has lost its writers is always ready, so what is left in it ignores the window. */
static void output_ready(struct watch *watch, short events)
{
	relay_output(watch);
	free_if_done(watch->owner);
}

/* All that it wrote comes before its status. What it left running may go on writing. */
static void command_ended(struct command *command, int how)
{
	uint32_t status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);

	for (int i = 0; i < 2; i++)
		for (size_t chunks = 0; chunks < DRAIN_CHUNKS; chunks++)
			if (!relay_output(&command->output[i]))
				break;
	close_input(command);
	command->pid = 0;
	send_frame(FRAME_EXIT, command->channel, &status, sizeof(status));
	free_if_done(command);
}

void commands_reap(void)
{
	struct command *command;
	pid_t pid;
	int how;

	while ((pid = waitpid(-1, &how, WNOHANG)) > 0) {
		LIST_FOREACH(command, &commands, entry)
			if (command->pid == pid)
				break;
		if (command)
			command_ended(command, how);
	}
}

void child_reset(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The statuses are a shell's. */
static void execute(struct run_request *request, const char *end)
{
	char **words = allocate((end - request->strings + 1) * sizeof(*words)), **next = words;
	char **arguments = words + 1 + request->num_variables;

	for (char *string = request->strings; string < end; string += strlen(string) + 1)
		*next++ = string;
	program_invocation_short_name = "weft-lab";
	if (chdir(words[0]))
		err(126, "cannot enter %s in the guest", words[0]);
	clearenv();
	for (next = words + 1; next < arguments; next++)
		putenv(*next);
	child_reset();
	execvp(arguments[0], arguments);
	err(errno == ENOENT ? 127 : 126, "cannot run %s in the guest", arguments[0]);
}

/* Fills in our ends and the child's, by the child's descriptors. Ours may be -1. */
static bool open_streams(const struct run_request *request, int ours[3], int theirs[3])
{
	int ends[2];

	if (request->terminal.ws_row) {
		if (openpty(&ours[0], &theirs[0], NULL, NULL, &request->terminal))
			return false;
		ours[1] = dup(ours[0]);
		return ours[1] >= 0;
	}
	for (int fd = 0; fd < (request->merge_output ? 2 : 3); fd++) {
		if (pipe2(ends, O_CLOEXEC))
			return false;
		ours[fd] = ends[!fd];
		theirs[fd] = ends[!!fd];
	}
	return true;
}

static void take_streams(const struct run_request *request, const int ours[3], const int theirs[3])
{
	if (request->terminal.ws_row) {
		close(ours[0]);
		close(ours[1]);
		must(login_tty(theirs[0]));
		return;
	}
	setsid();
	for (int fd = 0; fd < 3; fd++)
		must(dup2(theirs[fd] < 0 ? theirs[1] : theirs[fd], fd));
}

static void watch_stream(struct command *command, struct watch *watch, int fd)
{
	*watch = (struct watch){ .fd = fd, .owner = command };
	watch->ready = watch == &command->input ? input_ready : output_ready;
	if (fd < 0)
		return;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	fcntl(fd, F_SETFL, O_NONBLOCK);
	watch_start(watch);
}

static void command_start(uint32_t channel, struct run_request *request, uint32_t len)
{
	struct command *command = allocate(sizeof(*command));
	int ours[3] = { -1, -1, -1 }, theirs[3] = { -1, -1, -1 };

	command->channel = channel;
	command->terminal = request->terminal.ws_row;
	command->pid = open_streams(request, ours, theirs) ? fork() : -1;
	if (!command->pid) {
		take_streams(request, ours, theirs);
		execute(request, (char *)request + len);
	}
	if (command->pid < 0) {
		static const char text[] = "weft-lab: the guest has no room for another command\n";

		send_frame(FRAME_STDERR, channel, text, strlen(text));
	}

	for (int fd = 0; fd < 3; fd++) {
		close(theirs[fd]);
		watch_stream(command, fd ? &command->output[fd - 1] : &command->input, ours[fd]);
	}
	set_unacknowledged(command, 0);
	LIST_INSERT_HEAD(&commands, command, entry);
	if (command->pid < 0)
		command_ended(command, W_EXITCODE(126, 0));
}

static void take_input(struct command *command, char *data, uint32_t len)
{
	command->pending = data;
	command->pending_len = len;
	command->pending_done = 0;
	command->input.events = POLLOUT;
	if (!len || command->input.fd < 0)
		close_input(command);
}

void command_frame(const struct frame *frame, char *data)
{
	struct command *command;

	if (frame->type == FRAME_RUN)
		command_start(frame->channel, (void *)data, frame->len);
	LIST_FOREACH(command, &commands, entry)
		if (command->channel == frame->channel)
			break;

	/* A frame may cross the news that its command has gone. */
	if (command && frame->type == FRAME_INPUT) {
		take_input(command, data, frame->len);
		return;
	}
	if (command && frame->type == FRAME_ACK)
		set_unacknowledged(command, command->unacknowledged - 1);
	if (command && frame->type == FRAME_RESIZE && command->terminal)
		ioctl(command->output[0].fd, TIOCSWINSZ, data);
	/* The child may not have made its process group yet. */
	if (command && frame->type == FRAME_SIGNAL && command->pid && killpg(command->pid, *data))
		kill(command->pid, *data);
	free(data);
}
