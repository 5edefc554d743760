// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The KTAP runner of the test modules. */
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "runner.h"

static char *only = "";
module_param(only, charp, 0);
MODULE_PARM_DESC(only, "Run only the cases whose names begin with this");

enum kt_result {
	KT_PASS,
	KT_FAIL,
	KT_SKIP,
	KT_RESULTS,
};

struct kt_action {
	struct list_head node;
	int (*destroy)(void *object);
	void *object;
};

struct kt_allocation {
	struct list_head node;
	u64 data[];
};

/* The cases are listed twice: to count them for the plan line, and then to run them. */
static bool kt_counting;
static unsigned int kt_count;
static unsigned int kt_totals[KT_RESULTS];

/* Of the case that is running */
static enum kt_result kt_result;
static const char *kt_skip_reason;
static char kt_last_step[80];
static DECLARE_COMPLETION(kt_ended);
static LIST_HEAD(kt_actions);
static LIST_HEAD(kt_allocations);

static void __noreturn kt_end(enum kt_result result)
{
	/* kt_release() may have failed the case without ending it. */
	if (kt_result != KT_FAIL)
		kt_result = result;
	kthread_complete_and_exit(&kt_ended, 0);
}

void kt_check_at(bool ok, const char *file, int line, const char *format, ...)
{
	struct va_format message = { .fmt = format };
	va_list args;

	if (ok)
		return;

	va_start(args, format);
	message.va = &args;
	kt_log("# %s:%d: %pV", kbasename(file), line, &message);
	va_end(args);
	if (kt_last_step[0])
		kt_log("# at: %s", kt_last_step);
	kt_end(KT_FAIL);
}

void kt_check_eq_at(const char *file, int line, const char *text, s64 got, s64 want)
{
	kt_check_at(got == want, file, line, "%s is %lld, expected %lld", text, got, want);
}

void *kt_check_ptr_at(const char *file, int line, const char *text, void *ptr)
{
	kt_check_at(!IS_ERR_OR_NULL(ptr), file, line, "%s: %pe", text, ptr);
	return ptr;
}

/* Skips the rest of the case unless @ok. */
void kt_require(bool ok, const char *reason)
{
	if (ok)
		return;

	kt_skip_reason = reason;
	kt_end(KT_SKIP);
}

/* Names the step of a loop. It is printed only if a check then fails. */
void kt_step(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(kt_last_step, sizeof(kt_last_step), format, args);
	va_end(args);
}

/* For a deferred action, which may have more to undo after a failed check. */
bool kt_failed(void)
{
	return kt_result == KT_FAIL;
}

/* Zeroed memory that outlives the deferred actions, so a late completion finds it intact. */
void *kt_alloc(size_t size)
{
	struct kt_allocation *allocation = kvzalloc(sizeof(*allocation) + size, GFP_KERNEL);

	kt_check_ptr(allocation);
	list_add(&allocation->node, &kt_allocations);
	return allocation->data;
}

/* Objects are destroyed in reverse order however the case ends. An error fails the case. */
void kt_defer(int (*destroy)(void *object), void *object)
{
	struct kt_action *action = kmalloc(sizeof(*action), GFP_KERNEL | __GFP_NOFAIL);

	action->destroy = destroy;
	action->object = object;
	list_add(&action->node, &kt_actions);
}

static void kt_run_action(struct kt_action *action)
{
	int err = action->destroy(action->object);

	if (err) {
		kt_log("# %ps: %pe", action->destroy, ERR_PTR(err));
		kt_result = KT_FAIL;
	}
	list_del(&action->node);
	kfree(action);
}

/* Destroys now an object that was given to kt_defer(). */
void kt_release(void *object)
{
	struct kt_action *action;

	list_for_each_entry(action, &kt_actions, node) {
		if (action->object == object) {
			kt_run_action(action);
			return;
		}
	}
	kt_check_msg(false, "not a live object");
}

static void kt_clean_up(void)
{
	struct kt_allocation *allocation, *next;

	while (!list_empty(&kt_actions))
		kt_run_action(list_first_entry(&kt_actions, struct kt_action, node));
	list_for_each_entry_safe(allocation, next, &kt_allocations, node)
		kvfree(allocation);
	INIT_LIST_HEAD(&kt_allocations);
}

static int kt_thread(void *data)
{
	const struct kt_case *test_case = data;

	test_case->run(test_case->data);
	kt_end(KT_PASS);
}

static void kt_execute(const struct kt_case *test_case)
{
	struct task_struct *thread;

	kt_result = KT_PASS;
	kt_last_step[0] = '\0';
	thread = kthread_run(kt_thread, (void *)test_case, KBUILD_MODNAME);
	if (IS_ERR(thread)) {
		kt_log("# cannot start a thread: %pe", thread);
		kt_result = KT_FAIL;
		return;
	}
	wait_for_completion(&kt_ended);
	kt_clean_up();
}

/* Runs and reports a case, if it is selected. On return nothing refers to it or to its data. */
void kt_run_case(const struct kt_case *test_case)
{
	char name[80];

	if (test_case->variant)
		snprintf(name, sizeof(name), "%s.%s", test_case->name, test_case->variant);
	else
		strscpy(name, test_case->name, sizeof(name));
	if (!strstarts(name, only) || (test_case->by_name && !strstarts(only, test_case->name)))
		return;

	kt_count++;
	if (kt_counting)
		return;

	kt_execute(test_case);
	kt_totals[kt_result]++;
	if (kt_result == KT_SKIP)
		kt_log("ok %u %s # SKIP %s", kt_count, name, kt_skip_reason);
	else
		kt_log("%s %u %s", kt_result == KT_PASS ? "ok" : "not ok", kt_count, name);
}

/**
 * kt_main() - run the selected cases, from the module's init function
 * @run_cases: calls kt_run_case() for every case, the same ones each time
 *
 * Return: 0 however the cases end, or -EINVAL if none is selected.
 */
int kt_main(void (*run_cases)(void))
{
	kt_counting = true;
	run_cases();
	if (!kt_count) {
		pr_err(KBUILD_MODNAME ": no case begins with '%s'\n", only);
		return -EINVAL;
	}
	kt_log("KTAP version 1");
	kt_log("1..%u", kt_count);

	kt_counting = false;
	kt_count = 0;
	run_cases();
	kt_log("# Totals: pass:%u fail:%u skip:%u", kt_totals[KT_PASS], kt_totals[KT_FAIL],
	       kt_totals[KT_SKIP]);
	return 0;
}

/* Without an exit function the module could not be removed. */
static void __exit kt_exit(void)
{
}
module_exit(kt_exit);
