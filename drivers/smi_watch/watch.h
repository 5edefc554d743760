/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The fabric watcher. It reaches an adapter only through weft_smi, and sends only Gets. */
#ifndef WEFT_SMI_WATCH_H
#define WEFT_SMI_WATCH_H

#include <linux/completion.h>
#include <linux/rbtree.h>
#include <linux/seq_file.h>
#include <weft/smi.h>

#define WATCH_MAX_WINDOW	32
#define WATCH_TRIES		4

#define WATCH_WIDTH_3X		BIT(5)
#define WATCH_OPA_SPEEDS	GENMASK(8, 7)

/* Each byte may become \xNN. */
#define WATCH_ESCAPED_SIZE	(4 * IB_SMP_DATA_SIZE + 1)

/* What NodeInfo says. */
struct watch_node {
	u64 guid;
	u8 type;
	u8 num_ports;
	u8 port_num;
};

/* One bit of each. InfiniBand's are PortInfo's, and then come the extended ones and Omni-Path's. */
struct watch_rate {
	u8 width;
	u16 speed;
};

/* What PortInfo says. */
struct watch_link {
	u8 state;
	u8 physical_state;
	u32 lid;
	u32 sm_lid;
	struct watch_rate active;
	u8 widths;
	u16 speeds;
};

enum watch_sm_state {
	WATCH_SM_INACTIVE,
	WATCH_SM_DISCOVERING,
	WATCH_SM_STANDBY,
	WATCH_SM_MASTER,
};

/* What SMInfo says. */
struct watch_sm {
	u64 guid;
	u8 priority;
	u8 state;
};

union watch_response {
	struct watch_node node;
	struct watch_link link;
	struct watch_sm sm;
	char description[IB_SMP_DATA_SIZE];
};

/* One Get: by LID if it has one, and otherwise along its path. */
struct watch_query {
	__be16 attribute;
	u32 modifier;
	u32 lid;
	u8 hops;
	u8 path[WEFT_SMI_MAX_HOPS];

	/* A block's status, -EREMOTEIO for a refusal, or -EBADMSG for an impossible response. */
	int status;
	union watch_response resp;

	struct watch_done_queue *done;
	struct list_head node;
};

/* Where one thread's queries go when they have ended. */
struct watch_done_queue {
	/* Protects the list. */
	spinlock_t lock;
	struct list_head ended;
	struct completion count;
};

enum watch_verdict {
	WATCH_HEALTHY,
	WATCH_PORT_SILENT,
	WATCH_DISABLED,
	WATCH_NO_LINK,
	WATCH_AWAITING_SM,
	WATCH_NO_SM,
	WATCH_NEIGHBOUR_SILENT,
	WATCH_SM_GONE,
	WATCH_ARMED,
	WATCH_DEGRADED,
};

/* What one poll of a port found. Each status is 0 if the members after it hold. */
struct watch_status {
	enum watch_verdict verdict;
	int local_status;
	struct watch_link local;
	int neighbour_status;
	struct watch_node neighbour;
	char description[IB_SMP_DATA_SIZE];
	struct watch_rate rate;
	struct watch_rate best_rate;
	int sm_status;
	struct watch_sm sm;
	unsigned int pause;	/* until the next poll, in seconds */
};

struct watch_port {
	const char *device;
	struct weft_smi_port address;
	struct delayed_work poll_work;
	struct completion polled;

	/* Protects the status from readers. */
	struct mutex lock;
	struct watch_status status;

	/* What only the work itself remembers, so that it reports each change once. */
	unsigned long init_since;
	unsigned int timeouts;
	struct watch_node last_neighbour;
	struct watch_rate degraded_to;
	bool in_init;
	bool sm_missed;
};

/* A port of a node that a walk has found. Port 0 of an adapter stands for the node alone. */
struct walk_port {
	struct list_head todo;
	struct walk_node *node;
	struct walk_port *peer;
	struct watch_rate rate;
	u32 lid;
	u8 number;
	u8 step;
	u8 tries;
	bool unknown;
};

struct walk_node {
	struct rb_node by_guid;
	struct watch_node info;
	char description[IB_SMP_DATA_SIZE];
	u8 hops;
	u8 path[WEFT_SMI_MAX_HOPS];
	struct walk_port ports[];
};

struct walk_map {
	struct rb_root nodes;
	unsigned int failed;	/* queries that got no usable response */
};

static inline bool watch_is_bad_response(int status)
{
	return status == -EBADMSG || status == -EREMOTEIO;
}

static inline bool watch_adapter_is_gone(int status)
{
	return status == -ENODEV || status == -ECANCELED;
}

/* mad.c */
void watch_receive(struct weft_smi *smi, struct weft_smi_block *list, void *context);
void watch_done_queue_init(struct watch_done_queue *done);
void watch_send_query(const struct watch_port *port, struct watch_query *query,
		      struct watch_done_queue *done);
struct watch_query *watch_collect(struct watch_done_queue *done);
int watch_query_sync(const struct watch_port *port, struct watch_query *query);

/* attribute.c */
bool watch_decode(const struct weft_smi_block *block, union watch_response *resp);
struct watch_rate watch_best_rate(const struct watch_link *one, const struct watch_link *other);
bool watch_rate_below(struct watch_rate rate, struct watch_rate best);
unsigned int watch_lanes(struct watch_rate rate);
const char *watch_speed_name(struct watch_rate rate);
const char *watch_escape(const char *description, char text[WATCH_ESCAPED_SIZE]);

/* fabric.c */
extern const struct file_operations watch_fabric_fops;

/* poll.c */
void watch_poll(struct work_struct *work);

/* opa.c */
bool watch_opa_decode(const struct weft_smi_block *block, union watch_response *resp);
u32 watch_opa_modifier(const struct watch_query *query);
bool watch_opa_update_pkey(struct watch_port *port);

/* main.c */
extern struct weft_smi *watch_smi;
extern struct workqueue_struct *watch_wq;
extern unsigned long long watch_mkey;
extern unsigned int watch_interval;
extern unsigned int watch_window;

/* status.c */
extern const struct file_operations watch_status_fops;
const char *watch_verdict_text(enum watch_verdict verdict);

/* walk.c */
int watch_walk(const struct watch_port *from, struct walk_map *map);
void watch_map_free(struct walk_map *map);

#endif
