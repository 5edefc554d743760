// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Looking at a port, its neighbour and its SM, and announcing what has changed.
 * It has to be done by the clock: no event tells of a link that stops at INIT.
 */
#include "watch.h"

/* The pause doubles after each look that meets silence, this many times. */
#define WATCH_MAX_DOUBLINGS	6U

static __printf(3, 4) void watch_announce(const struct watch_port *port, const char *event,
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

static int watch_ask_own(const struct watch_port *port, struct watch_link *link)
{
	struct watch_query query = {
		.attribute = IB_SMP_ATTR_PORT_INFO,
		.modifier = port->address.number,
	};
	int err = watch_ask_and_wait(port, &query);

	if (!err)
		*link = query.answer.link;
	return err;
}

static int watch_ask_neighbour(const struct watch_port *port, struct watch_findings *found)
{
	struct watch_query query = {
		.attribute = IB_SMP_ATTR_NODE_INFO,
		.hops = 1,
		.path = { port->address.number },
	};

	if (watch_ask_and_wait(port, &query))
		return query.status;
	found->neighbour = query.answer.node;

	query.attribute = IB_SMP_ATTR_NODE_DESC;
	if (watch_ask_and_wait(port, &query))
		return query.status;
	memcpy(found->description, query.answer.description, sizeof(found->description));

	query.attribute = IB_SMP_ATTR_PORT_INFO;
	query.modifier = found->neighbour.arrival_port;
	if (watch_ask_and_wait(port, &query))
		return query.status;
	/* Both from one answer, in case the cable has moved since our own port was asked. */
	found->rate = query.answer.link.active;
	found->best_rate = watch_best_rate(&found->own, &query.answer.link);
	return 0;
}

static int watch_ask_sm(const struct watch_port *port, struct watch_findings *found)
{
	struct watch_query query = { .attribute = IB_SMP_ATTR_SM_INFO, .lid = found->own.sm_lid };

	if (!query.lid)
		return -EHOSTUNREACH;
	if (watch_ask_and_wait(port, &query))
		return query.status;
	found->sm = query.answer.sm;
	return 0;
}

/* Stops at the first failure: to a port with an M_Key, each question is a violation. */
static int watch_gather(const struct watch_port *port, struct watch_findings *found)
{
	*found = (struct watch_findings){ .neighbour_status = -ENODATA, .sm_status = -ENODATA };

	found->own_status = watch_ask_own(port, &found->own);
	if (found->own_status || found->own.state < IB_PORT_INIT)
		return found->own_status;
	found->neighbour_status = watch_ask_neighbour(port, found);
	if (found->neighbour_status || found->own.state == IB_PORT_INIT)
		return found->neighbour_status;
	found->sm_status = watch_ask_sm(port, found);
	return found->sm_status;
}

/* A link that dropped under a question explains the silence, and is nobody else's fault. */
static bool watch_link_changed(const struct watch_port *port, const struct watch_findings *found)
{
	struct watch_link now;

	return !found->own_status && !watch_ask_own(port, &now) &&
	       (now.state != found->own.state || now.sm_lid != found->own.sm_lid);
}

static enum watch_verdict watch_judge(struct watch_port *port, const struct watch_findings *found,
				      unsigned int interval)
{
	bool was_in_init = port->in_init;

	port->in_init = found->own.state == IB_PORT_INIT;
	if (!was_in_init)
		port->init_since = jiffies;

	if (found->own_status)
		return WATCH_PORT_SILENT;
	if (found->own.state < IB_PORT_INIT)
		return found->own.physical_state == IB_PORT_PHYS_STATE_DISABLED ? WATCH_DISABLED :
										  WATCH_NO_LINK;
	/* Every link passes through INIT, so a manager gets one interval to notice it. */
	if (port->in_init)
		return time_before(jiffies, port->init_since + interval * HZ) ? WATCH_AWAITING_SM :
										WATCH_NO_SM;
	if (found->neighbour_status)
		return WATCH_NEIGHBOUR_SILENT;
	if (found->sm_status || found->sm.state == WATCH_SM_INACTIVE)
		return WATCH_SM_GONE;
	if (found->own.state == IB_PORT_ARMED)
		return WATCH_ARMED;
	return watch_rate_below(found->rate, found->best_rate) ? WATCH_DEGRADED : WATCH_HEALTHY;
}

static void watch_announce_neighbour(struct watch_port *port, const struct watch_findings *found)
{
	const struct watch_node *was = &port->last_neighbour, *now = &found->neighbour;
	char text[WATCH_ESCAPED_SIZE];

	if (was->guid && (was->guid != now->guid || was->arrival_port != now->arrival_port))
		watch_announce(port, "neighbour-changed",
			       "from 0x%016llx port %u to 0x%016llx port %u \"%s\"", was->guid,
			       was->arrival_port, now->guid, now->arrival_port,
			       watch_escape(found->description, text));
	port->last_neighbour = *now;
}

static void watch_announce_rate(struct watch_port *port, const struct watch_findings *found)
{
	struct watch_rate rate = found->rate, best = found->best_rate, was = port->degraded_to;
	bool degraded = watch_rate_below(rate, best);

	if (degraded && (rate.width != was.width || rate.speed != was.speed))
		watch_announce(port, "link-degraded", "%ux %s, but both ends support %ux %s",
			       watch_lanes(rate), watch_speed_name(rate), watch_lanes(best),
			       watch_speed_name(best));
	else if (!degraded && was.width)
		watch_announce(port, "link-restored", "%ux %s", watch_lanes(rate),
			       watch_speed_name(rate));
	port->degraded_to = degraded ? rate : (struct watch_rate){};
}

static void watch_announce_verdict(struct watch_port *port, const struct watch_findings *found,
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
		watch_announce(port, events[now], "%s", watch_verdict_text(now));

	if (now == WATCH_NO_SM || now == WATCH_SM_GONE) {
		port->sm_missed = true;
	} else if (port->sm_missed && !found->sm_status) {
		port->sm_missed = false;
		watch_announce(port, "sm-found", "0x%016llx at LID %u", found->sm.guid,
			       found->own.sm_lid);
	}
}

void watch_look(struct work_struct *work)
{
	struct watch_port *port = container_of(to_delayed_work(work), struct watch_port, look);
	unsigned int interval = READ_ONCE(watch_interval);
	enum watch_verdict was = port->findings.verdict;
	struct watch_findings found;
	int err;

	err = watch_gather(port, &found);
	if (err && watch_link_changed(port, &found))
		err = watch_gather(port, &found);
	if (watch_adapter_is_gone(err))
		goto out;
	/* That says nothing about the fabric. */
	if (err == -ENOMEM) {
		queue_delayed_work(watch_wq, &port->look, HZ);
		return;
	}

	/* A refusal is an answer, and harms nobody. */
	if (err == -ETIMEDOUT || found.own_status)
		port->silences = min(port->silences + 1, WATCH_MAX_DOUBLINGS);
	else
		port->silences = 0;
	found.pause = interval << port->silences;
	found.verdict = watch_judge(port, &found, interval);

	/* Whoever hears the announcement must find the same in the file. */
	mutex_lock(&port->lock);
	port->findings = found;
	mutex_unlock(&port->lock);

	if (!found.neighbour_status) {
		watch_announce_neighbour(port, &found);
		watch_announce_rate(port, &found);
	}
	watch_announce_verdict(port, &found, was);
	queue_delayed_work(watch_wq, &port->look, found.pause * HZ);
out:
	complete_all(&port->looked);
}
