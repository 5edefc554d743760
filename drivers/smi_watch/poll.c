// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Polling a port, its neighbour and its SM, and reporting what has changed.
 * It has to be periodic: no event tells of a link that stops at INIT.
 */
#include "watch.h"

/* The pause doubles after each poll that times out, this many times. */
#define WATCH_MAX_DOUBLINGS	6U

static __printf(3, 4) void watch_notify(const struct watch_port *port, const char *event,
					const char *format, ...)
{
	char event_variable[40], port_variable[32];
	char *envp[3] = { event_variable, port_variable };
	struct va_format text = { .fmt = format };
	va_list args;

	va_start(args, format);
	text.va = &args;
	pr_notice(KBUILD_MODNAME ": %s port %u: %s: %pV\n", port->device, port->address.number,
		  event, &text);
	va_end(args);

	snprintf(event_variable, sizeof(event_variable), "WEFT_SMI_EVENT=%s", event);
	snprintf(port_variable, sizeof(port_variable), "WEFT_SMI_PORT=%u", port->address.number);
	weft_smi_uevent(watch_smi, port->address.adapter, envp);
}

static int watch_query_local(const struct watch_port *port, struct watch_link *link)
{
	struct watch_query query = {
		.attribute = IB_SMP_ATTR_PORT_INFO,
		.modifier = port->address.number,
	};
	int err = watch_query_sync(port, &query);

	if (!err)
		*link = query.resp.link;
	return err;
}

static int watch_query_neighbour(const struct watch_port *port, struct watch_status *found)
{
	struct watch_query query = {
		.attribute = IB_SMP_ATTR_NODE_INFO,
		.hops = 1,
		.path = { port->address.number },
	};

	if (watch_query_sync(port, &query))
		return query.status;
	found->neighbour = query.resp.node;

	query.attribute = IB_SMP_ATTR_NODE_DESC;
	if (watch_query_sync(port, &query))
		return query.status;
	memcpy(found->description, query.resp.description, sizeof(found->description));

	query.attribute = IB_SMP_ATTR_PORT_INFO;
	query.modifier = found->neighbour.port_num;
	if (watch_query_sync(port, &query))
		return query.status;
	/* Both from one response, in case the cable has moved since our own port was queried. */
	found->rate = query.resp.link.active;
	found->best_rate = watch_best_rate(&found->local, &query.resp.link);
	return 0;
}

static int watch_query_sm(const struct watch_port *port, struct watch_status *found)
{
	struct watch_query query = { .attribute = IB_SMP_ATTR_SM_INFO, .lid = found->local.sm_lid };

	if (!query.lid)
		return -EHOSTUNREACH;
	if (watch_query_sync(port, &query))
		return query.status;
	found->sm = query.resp.sm;
	return 0;
}

/* Stops at the first failure: to a port with an M_Key, each query is a violation. */
static int watch_query_all(const struct watch_port *port, struct watch_status *found)
{
	*found = (struct watch_status){ .neighbour_status = -ENODATA, .sm_status = -ENODATA };

	found->local_status = watch_query_local(port, &found->local);
	if (found->local_status || found->local.state < IB_PORT_INIT)
		return found->local_status;
	found->neighbour_status = watch_query_neighbour(port, found);
	if (found->neighbour_status || found->local.state == IB_PORT_INIT)
		return found->neighbour_status;
	found->sm_status = watch_query_sm(port, found);
	return found->sm_status;
}

/* A link that dropped during a query explains the timeout, and is nobody else's fault. */
static bool watch_link_changed(const struct watch_port *port, const struct watch_status *found)
{
	struct watch_link now;

	return !found->local_status && !watch_query_local(port, &now) &&
	       (now.state != found->local.state || now.sm_lid != found->local.sm_lid);
}

static enum watch_verdict watch_diagnose(struct watch_port *port, const struct watch_status *found,
					 unsigned int interval)
{
	bool was_in_init = port->in_init;

	port->in_init = found->local.state == IB_PORT_INIT;
	if (!was_in_init)
		port->init_since = jiffies;

	if (found->local_status)
		return WATCH_PORT_SILENT;
	if (found->local.state < IB_PORT_INIT)
		return found->local.physical_state == IB_PORT_PHYS_STATE_DISABLED ? WATCH_DISABLED :
										  WATCH_NO_LINK;
	/* Every link passes through INIT, so a manager gets one interval to notice it. */
	if (port->in_init)
		return time_before(jiffies, port->init_since + interval * HZ) ? WATCH_AWAITING_SM :
										WATCH_NO_SM;
	if (found->neighbour_status)
		return WATCH_NEIGHBOUR_SILENT;
	if (found->sm_status || found->sm.state == WATCH_SM_INACTIVE)
		return WATCH_SM_GONE;
	if (found->local.state == IB_PORT_ARMED)
		return WATCH_ARMED;
	return watch_rate_below(found->rate, found->best_rate) ? WATCH_DEGRADED : WATCH_HEALTHY;
}

static void watch_notify_neighbour(struct watch_port *port, const struct watch_status *found)
{
	const struct watch_node *was = &port->last_neighbour, *now = &found->neighbour;
	char text[WATCH_ESCAPED_SIZE];

	if (was->guid && (was->guid != now->guid || was->port_num != now->port_num))
		watch_notify(port, "neighbour-changed",
			     "from 0x%016llx port %u to 0x%016llx port %u \"%s\"", was->guid,
			     was->port_num, now->guid, now->port_num,
			     watch_escape(found->description, text));
	port->last_neighbour = *now;
}

static void watch_notify_rate(struct watch_port *port, const struct watch_status *found)
{
	struct watch_rate rate = found->rate, best = found->best_rate, was = port->degraded_to;
	bool degraded = watch_rate_below(rate, best);

	if (degraded && (rate.width != was.width || rate.speed != was.speed))
		watch_notify(port, "link-degraded", "%ux %s, but both ends support %ux %s",
			     watch_lanes(rate), watch_speed_name(rate), watch_lanes(best),
			     watch_speed_name(best));
	else if (!degraded && was.width)
		watch_notify(port, "link-restored", "%ux %s", watch_lanes(rate),
			     watch_speed_name(rate));
	port->degraded_to = degraded ? rate : (struct watch_rate){};
}

static void watch_notify_verdict(struct watch_port *port, const struct watch_status *found,
				 enum watch_verdict was)
{
	static const char *const events[] = {
		[WATCH_PORT_SILENT] = "silent",
		[WATCH_NO_SM] = "no-sm",
		[WATCH_NEIGHBOUR_SILENT] = "silent",
		[WATCH_SM_GONE] = "sm-gone",
	};
	enum watch_verdict now = found->verdict;

	if (now != was && now < ARRAY_SIZE(events) && events[now])
		watch_notify(port, events[now], "%s", watch_verdict_text(now));

	if (now == WATCH_NO_SM || now == WATCH_SM_GONE) {
		port->sm_missed = true;
	} else if (port->sm_missed && !found->sm_status) {
		port->sm_missed = false;
		watch_notify(port, "sm-found", "0x%016llx at LID %u", found->sm.guid,
			     found->local.sm_lid);
	}
}

void watch_poll(struct work_struct *work)
{
	struct watch_port *port = container_of(to_delayed_work(work), struct watch_port, poll_work);
	unsigned int interval = READ_ONCE(watch_interval);
	enum watch_verdict was = port->status.verdict;
	struct watch_status found;
	int err;

	watch_opa_update_pkey(port);
	err = watch_query_all(port, &found);
	if (err && (watch_opa_update_pkey(port) || watch_link_changed(port, &found)))
		err = watch_query_all(port, &found);
	if (watch_adapter_is_gone(err))
		goto out;
	/* That says nothing about the fabric. */
	if (err == -ENOMEM) {
		queue_delayed_work(watch_wq, &port->poll_work, HZ);
		return;
	}

	/* A refusal is a response, and harms nobody. */
	if (err == -ETIMEDOUT || found.local_status)
		port->timeouts = min(port->timeouts + 1, WATCH_MAX_DOUBLINGS);
	else
		port->timeouts = 0;
	found.pause = interval << port->timeouts;
	found.verdict = watch_diagnose(port, &found, interval);

	/* Whoever gets the uevent must find the same in the file. */
	mutex_lock(&port->lock);
	port->status = found;
	mutex_unlock(&port->lock);

	if (!found.neighbour_status) {
		watch_notify_neighbour(port, &found);
		watch_notify_rate(port, &found);
	}
	watch_notify_verdict(port, &found, was);
	queue_delayed_work(watch_wq, &port->poll_work, found.pause * HZ);
out:
	complete_all(&port->polled);
}
