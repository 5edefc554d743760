// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Mapping the subnet by directed route, breadth first. Each port is its own entry
 * in the queue, and moves from step to step as its responses come in.
 */
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "watch.h"

/* Enough for every LID, and a bound on what a lying node can make us allocate. */
#define WALK_MAX_PORTS	SZ_256K

enum walk_step {
	WALK_NODE_DESC,	/* NodeDescription of the port's node */
	WALK_PORT_INFO,	/* PortInfo of the port */
	WALK_PEER_INFO,	/* NodeInfo of what is at the far end */
};

struct walk_request {
	struct watch_query query;
	struct walk_port *port;
};

struct walk {
	const struct watch_port *from;
	struct walk_map *map;
	struct walk_port *start;
	unsigned int num_ports;
	struct list_head todo;
	struct watch_done_queue done;
	struct walk_request requests[WATCH_MAX_WINDOW];
};

static bool walk_is_switch(const struct walk_node *node)
{
	return node->info.type == RDMA_NODE_IB_SWITCH;
}

static int walk_compare(const void *guid, const struct rb_node *entry)
{
	u64 present = rb_entry(entry, struct walk_node, by_guid)->info.guid;
	u64 wanted = *(const u64 *)guid;

	return wanted < present ? -1 : wanted > present;
}

static bool walk_less(struct rb_node *entry, const struct rb_node *other)
{
	return walk_compare(&rb_entry(entry, struct walk_node, by_guid)->info.guid, other) < 0;
}

static void walk_queue(struct walk *walk, struct walk_port *port, enum walk_step step)
{
	port->step = step;
	port->tries = 0;
	list_add_tail(&port->todo, &walk->todo);
}

static struct walk_node *walk_add_node(struct walk *walk, const struct watch_query *query)
{
	unsigned int num_ports = query->resp.node.num_ports + 1;
	struct walk_node *node;

	walk->num_ports += num_ports;
	if (walk->num_ports > WALK_MAX_PORTS)
		return ERR_PTR(-E2BIG);
	node = kzalloc(struct_size(node, ports, num_ports), GFP_KERNEL);
	if (!node)
		return ERR_PTR(-ENOMEM);

	node->info = query->resp.node;
	node->hops = query->hops;
	memcpy(node->path, query->path, sizeof(node->path));
	rb_add(&node->by_guid, &walk->map->nodes, walk_less);

	for (unsigned int number = 0; number < num_ports; number++) {
		struct walk_port *port = &node->ports[number];

		port->node = node;
		port->number = number;
		if (!number)
			walk_queue(walk, port, WALK_NODE_DESC);
		else if (walk_is_switch(node))
			walk_queue(walk, port, WALK_PORT_INFO);
	}
	return node;
}

/* Returns -EBADMSG for a response that contradicts the map, as two nodes with one GUID would. */
static int walk_handle_peer_info(struct walk *walk, struct walk_port *port,
				 const struct watch_query *query)
{
	const struct watch_node *info = &query->resp.node;
	struct rb_node *entry = rb_find(&info->guid, &walk->map->nodes, walk_compare);
	struct walk_node *node;
	struct walk_port *far;

	/* The same cable has been crossed from its other end meanwhile. */
	if (port->peer)
		return 0;

	node = entry ? rb_entry(entry, struct walk_node, by_guid) : walk_add_node(walk, query);
	if (IS_ERR(node))
		return PTR_ERR(node);
	if (node->info.type != info->type || node->info.num_ports != info->num_ports)
		return -EBADMSG;
	far = &node->ports[info->port_num];
	if (far->peer)
		return -EBADMSG;

	port->peer = far;
	far->peer = port;
	far->rate = port->rate;
	/* For its LID. An adapter's ports are not queued until a cable leads to them. */
	if (!walk_is_switch(node) && far != walk->start)
		walk_queue(walk, far, WALK_PORT_INFO);
	return 0;
}

static void walk_handle_port_info(struct walk *walk, struct walk_port *port,
				  const struct watch_link *link)
{
	/* A switch has one address, which is its port 0's. */
	if (!port->number || !walk_is_switch(port->node))
		port->lid = link->lid;
	if (port->number && !port->peer && link->state >= IB_PORT_INIT) {
		port->rate = link->active;
		walk_queue(walk, port, WALK_PEER_INFO);
	}
}

static int walk_handle_response(struct walk *walk, struct walk_port *port,
				const struct watch_query *query)
{
	switch (port->step) {
	case WALK_NODE_DESC:
		memcpy(port->node->description, query->resp.description, IB_SMP_DATA_SIZE);
		if (walk_is_switch(port->node))
			walk_queue(walk, port, WALK_PORT_INFO);
		return 0;
	case WALK_PORT_INFO:
		walk_handle_port_info(walk, port, &query->resp.link);
		return 0;
	default:
		return walk_handle_peer_info(walk, port, query);
	}
}

static void walk_fail_port(struct walk *walk, struct walk_port *port)
{
	port->unknown = true;
	walk->map->failed++;
}

/* Returns an error only if the walk must end. */
static int walk_complete(struct walk *walk, struct walk_request *req)
{
	struct walk_port *port = req->port;
	int err = req->query.status;

	if (!err)
		err = walk_handle_response(walk, port, &req->query);
	if (watch_adapter_is_gone(err))
		return -ENODEV;
	if (err == -ENOMEM || err == -E2BIG)
		return err;

	if (watch_is_bad_response(err) && ++port->tries < WATCH_TRIES)
		list_add_tail(&port->todo, &walk->todo);
	else if (err)
		walk_fail_port(walk, port);
	return 0;
}

/* Returns false if the route would be too long. */
static bool walk_build_query(const struct walk *walk, struct walk_port *port,
			     struct watch_query *query)
{
	const struct walk_port *exit = port->step == WALK_PEER_INFO ? port : NULL;
	const struct walk_node *node = port->node;

	*query = (struct watch_query){ .attribute = IB_SMP_ATTR_NODE_INFO };
	if (port->step == WALK_NODE_DESC) {
		query->attribute = IB_SMP_ATTR_NODE_DESC;
	} else if (port->step == WALK_PORT_INFO) {
		query->attribute = IB_SMP_ATTR_PORT_INFO;
		query->modifier = port->number;
		/* An adapter need answer only for the port that a query comes in by. */
		if (!walk_is_switch(node) && port != walk->start) {
			exit = port->peer;
			node = exit->node;
		}
	}

	query->hops = node->hops;
	memcpy(query->path, node->path, sizeof(query->path));
	if (!exit)
		return true;
	if (query->hops == WEFT_SMI_MAX_HOPS)
		return false;
	query->path[query->hops++] = exit->number;
	return true;
}

/* Returns false if there is nothing to send for now. */
static bool walk_send_next(struct walk *walk, struct walk_request *req)
{
	while (!list_empty(&walk->todo)) {
		struct walk_port *port = list_first_entry(&walk->todo, struct walk_port, todo);

		list_del(&port->todo);
		/* A cable that is known from its other end has nothing more to tell. */
		if (port->peer && (port->step == WALK_PEER_INFO || walk_is_switch(port->node)))
			continue;
		if (!walk_build_query(walk, port, &req->query)) {
			walk_fail_port(walk, port);
			continue;
		}
		req->port = port;
		watch_send_query(walk->from, &req->query, &walk->done);
		return true;
	}
	return false;
}

static int walk_run(struct walk *walk, unsigned int window)
{
	struct walk_request *idle[WATCH_MAX_WINDOW], *req;
	unsigned int num_idle;
	int err = 0;

	for (num_idle = 0; num_idle < window; num_idle++)
		idle[num_idle] = &walk->requests[num_idle];

	for (;;) {
		if (!err && fatal_signal_pending(current))
			err = -EINTR;
		while (!err && num_idle && walk_send_next(walk, idle[num_idle - 1]))
			num_idle--;
		/* Even after an error: what is in flight points into this walk. */
		if (num_idle == window)
			return err;

		req = container_of(watch_collect(&walk->done), struct walk_request, query);
		if (!err)
			err = walk_complete(walk, req);
		idle[num_idle++] = req;
	}
}

static int walk_begin(struct walk *walk)
{
	struct watch_query query = { .attribute = IB_SMP_ATTR_NODE_INFO };
	const struct watch_node *info = &query.resp.node;
	u32 number = walk->from->address.number;
	struct walk_node *node;

	if (watch_adapter_is_gone(watch_query_sync(walk->from, &query)))
		return -ENODEV;
	if (query.status || number > info->num_ports || info->type == RDMA_NODE_IB_SWITCH) {
		walk->map->failed++;
		return 0;
	}

	node = walk_add_node(walk, &query);
	if (IS_ERR(node))
		return PTR_ERR(node);
	walk->start = &node->ports[number];
	walk_queue(walk, walk->start, WALK_PORT_INFO);
	return 0;
}

/* Fills an empty map. It needs watch_map_free() even after an error. */
int watch_walk(const struct watch_port *from, struct walk_map *map)
{
	/* The pool has blocks for one walk's window. */
	static DEFINE_MUTEX(one_at_a_time);
	struct walk *walk = kzalloc_obj(*walk);
	int err;

	if (!walk)
		return -ENOMEM;
	walk->from = from;
	walk->map = map;
	INIT_LIST_HEAD(&walk->todo);
	watch_done_queue_init(&walk->done);

	err = mutex_lock_killable(&one_at_a_time);
	if (!err) {
		err = walk_begin(walk);
		if (!err)
			err = walk_run(walk, READ_ONCE(watch_window));
		mutex_unlock(&one_at_a_time);
	}
	kfree(walk);
	return err;
}

void watch_map_free(struct walk_map *map)
{
	struct walk_node *node, *next;

	rbtree_postorder_for_each_entry_safe(node, next, &map->nodes, by_guid)
		kfree(node);
}
