/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Each client has its own MAD agents, so the core keeps clients' replies apart.
 *
 * Locks, outermost first: the registry in client.c, weft_smi.update_lock or
 * .role_lock, .adapters_lock, .lock. The core's handlers take only the last,
 * so agents can be unregistered under any of the others.
 */
#ifndef WEFT_SMI_PRIVATE_H
#define WEFT_SMI_PRIVATE_H

#include <linux/rwsem.h>
#include <linux/workqueue.h>
#include <weft/smi.h>

#define SMI_IB_CLASS_VERSION	1
#define SMI_OPA_ALIGNMENT	8

enum smi_slot_state {
	SMI_FREE,
	SMI_OWNED,
	SMI_CHECKED,	/* only while smi_take_list() has the lock */
	SMI_POSTED,
	SMI_WAITING,
	SMI_SLOT_STATES,
};

/* A posted list. It lives in the list's first slot, so posting cannot run out of memory. */
struct smi_post {
	struct list_head node;	/* in weft_smi.finished */
	struct list_head slots;
	atomic_t unfinished;
	weft_smi_done_fn done;
	void *context;
};

/* A block and what its client cannot reach: no list of ours runs through block.next. */
struct smi_slot {
	struct weft_smi_block block;
	enum smi_slot_state state;
	struct list_head node;
	struct smi_post *post;
	struct smi_post own_post;
	/* For a request: -ENOMSG until a reply comes, and then what became of that. */
	int reply_status;
	struct ib_grh grh;
	struct opa_smp packet;
};

/* The two classes that SMPs come in. */
enum { SMI_ROUTED, SMI_DIRECTED, SMI_CLASSES };

struct smi_port {
	struct smi_adapter *adapter;
	u32 number;
	bool opa;
	/* Sends everything, and gets only the replies. */
	struct ib_mad_agent *agent;
	/* Nearly every directed route starts with this address. */
	struct ib_ah *permissive;
	/* These get requests while the client is the SM. Under weft_smi.role_lock. */
	struct ib_mad_agent *sm_agents[SMI_CLASSES];
	/* Under weft_smi.lock. */
	unsigned int reserved;
	u32 changes;
};

/* One client's state for one device. It outlives the device until the client has been told. */
struct smi_adapter {
	struct weft_smi *smi;
	struct ib_device *ibdev;
	u64 id;
	struct ib_event_handler event_handler;
	struct list_head node;		/* in weft_smi.adapters */
	/* Under weft_smi.lock. */
	struct list_head changed_node;
	u32 changes;

	u32 num_ports;
	struct smi_port ports[];
};

struct weft_smi {
	struct weft_smi_config config;
	struct list_head node;		/* in the registry */
	struct smi_slot *slots;
	struct work_struct dispatch;
	atomic_t next_tid;

	/* Keeps an older snapshot from replacing a newer one. */
	struct mutex update_lock;
	/* Orders claiming and releasing the SM's role. */
	struct mutex role_lock;
	/* Held for reading, it keeps the listed adapters' devices and agents alive. */
	struct rw_semaphore adapters_lock;
	struct list_head adapters;

	/* Protects what follows, and the state of every slot. */
	spinlock_t lock;
	const struct weft_smi_info *info;
	bool closing;
	struct list_head free;
	struct list_head received;
	struct list_head finished;
	struct list_head changed;
	unsigned int in_state[SMI_SLOT_STATES];
	unsigned int reserved;
	u64 dropped;
	u64 malformed;
};

static inline bool smi_is_opa(const struct ib_smp *smp)
{
	return smp->base_version == OPA_MGMT_BASE_VERSION;
}

static inline bool smi_is_directed(const struct ib_smp *smp)
{
	return smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

/* adapter.c */
int smi_attach(struct weft_smi *smi, struct ib_device *ibdev, u64 id, bool notify);
void smi_detach(struct weft_smi *smi, u64 id);
void smi_queue_rename_event(struct weft_smi *smi, u64 id);
struct smi_adapter *smi_find_adapter(struct weft_smi *smi, u64 id);
struct smi_port *smi_find_port(struct weft_smi *smi, u64 id, u32 number);

/* client.c */
extern struct workqueue_struct *smi_wq;

/* dispatch.c */
void smi_dispatch(struct work_struct *work);
void smi_queue_event(struct smi_adapter *adapter, struct smi_port *port, u32 changes);

/* packet.c */
int smi_send_length(const struct weft_smi_block *block, bool opa_port);
int smi_address(const struct smi_port *port, const struct weft_smi_block *block,
		struct rdma_ah_attr *attr);
u32 smi_source_lid(const struct smi_port *port, const struct ib_mad_recv_wc *wc);
u16 smi_management_pkey_index(const struct smi_port *port);
u16 smi_send_pkey_index(const struct smi_port *port, const struct weft_smi_block *block);
bool smi_length_ok(const struct ib_mad_recv_wc *wc);
bool smi_reply_matches(const struct ib_mad_hdr *reply, const struct ib_mad_hdr *request);

/* pool.c */
int smi_pool_init(struct weft_smi *smi);
void smi_slot_clear(struct smi_slot *slot);
struct weft_smi_block *smi_chain(struct list_head *slots);
int smi_take_list(struct weft_smi *smi, struct weft_smi_block *list, enum smi_slot_state state,
		  struct list_head *to, unsigned long caller);
unsigned int smi_move_all(struct weft_smi *smi, struct list_head *from, enum smi_slot_state state,
			  struct list_head *to);
struct smi_slot *smi_take_for_recv(struct smi_port *port);
unsigned int smi_reserve(struct smi_port *port, unsigned int count);

/* recv.c */
void smi_reply_handler(struct ib_mad_agent *agent, struct ib_mad_send_buf *sent,
		       struct ib_mad_recv_wc *wc);
void smi_request_handler(struct ib_mad_agent *agent, struct ib_mad_send_buf *sent,
			 struct ib_mad_recv_wc *wc);
struct weft_smi_block *smi_take_received(struct weft_smi *smi, unsigned int *count);

/* role.c */
void smi_drop_sm_role(struct smi_port *port);

/* send.c */
void smi_send_handler(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);

#endif
