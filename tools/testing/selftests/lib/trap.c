// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "trap.h"
#include "util.h"

static struct {
	bool (*work)(void *argument);
	atomic_uint calls;
	unsigned int calls_of_work;
	bool succeeded;
	atomic_bool done;
} trial;

void trap_system_calls(void (*handler)(int number))
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(code), code };

	check(signal(SIGSYS, handler) != SIG_ERR);
	check_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	check_ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void count_call(int number)
{
	trial.calls++;
}

static void *run_trapped(void *argument)
{
	trap_system_calls(count_call);
	trial.succeeded = trial.work(argument);
	trial.calls_of_work = trial.calls;
	/* To show that the trap is set. */
	syscall(SYS_getpid);
	trial.done = true;
	/* The C library's way out of a thread makes other system calls. */
	syscall(SYS_exit, 0);
	return NULL;
}

void check_no_system_call(bool (*work)(void *argument), void *argument)
{
	pthread_t thread;

	trial.work = work;
	check_ok(pthread_create(&thread, NULL, run_trapped, argument));
	while (!trial.done)
		sleep_ms(10);
	check(trial.succeeded);
	check_eq(trial.calls_of_work, 0);
	check_eq(trial.calls, 1);
}
