// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/pause.h"

static LIST_HEAD(, pause_sender) senders;
static unsigned int pausing_ports;

static void release(void)
{
	struct pause_sender *sender;

	if (--pausing_ports)
		return;
	while ((sender = LIST_FIRST(&senders))) {
		pause_forget(sender);
		sender->resume(sender);
	}
}

static void watchdog_expired(struct timer *timer)
{
	container_of(timer, struct pause_port, watchdog)->stuck = true;
	release();
}

void pause_report(struct pause_port *port, size_t backlog)
{
	bool pausing = timer_running(&port->watchdog), progress = backlog < port->backlog;

	port->backlog = backlog;
	port->stuck &= backlog > 0;
	if (pausing && !backlog) {
		timer_stop(&port->watchdog);
		release();
	} else if (pausing ? progress : backlog >= PAUSE_BACKLOG && !port->stuck) {
		pausing_ports += !pausing;
		port->watchdog.expire = watchdog_expired;
		timer_start(&port->watchdog, PAUSE_LIMIT_NS);
	}
}

bool pause_holds(struct pause_sender *sender)
{
	if (pausing_ports && !sender->waiting) {
		sender->waiting = true;
		LIST_INSERT_HEAD(&senders, sender, entry);
	}
	return pausing_ports;
}

void pause_forget(struct pause_sender *sender)
{
	if (sender->waiting)
		LIST_REMOVE(sender, entry);
	sender->waiting = false;
}
