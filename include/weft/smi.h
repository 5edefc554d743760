/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Subnet management packets (SMPs) on any InfiniBand or Omni-Path port.
 */
#ifndef WEFT_SMI_H
#define WEFT_SMI_H

#include <rdma/ib_smi.h>
#include <rdma/opa_smi.h>

/**
 * DOC: Who owns a block
 *
 * A client owns a block from the moment that weft_smi_get(), weft_smi_receive()
 * or its receive callback hands it over, until it passes it to weft_smi_put()
 * or weft_smi_post(). At all other times the block is weft_smi's. The completion
 * callback and a send-error event only borrow posted blocks, to read, until
 * they return.
 *
 * A list that has any block which the client does not own is refused whole with
 * -EPERM, and the caller is named in the kernel log.
 */

/**
 * DOC: Callbacks
 *
 * A client's callbacks run one at a time in a work item. They may sleep, and
 * may call anything here but weft_smi_close(). One that waits for another
 * callback of the same client waits for ever. A reply is always delivered, or
 * ready for weft_smi_receive(), before its request completes.
 */

#define WEFT_SMI_MAX_BLOCKS	4096
#define WEFT_SMI_MAX_HOPS	(IB_SMP_MAX_PATH_HOPS - 1)
#define WEFT_SMI_LID_PERMISSIVE	0xffff

/* What a block from the pool starts with */
#define WEFT_SMI_TIMEOUT_MS	1000
#define WEFT_SMI_RETRIES	3

struct weft_smi;

/**
 * struct weft_smi_port - a port, as it was at the last update
 * @adapter: the &weft_smi_adapter.id of its adapter
 * @number: on that adapter
 * @guid: its GUID, in host order
 * @opa: it takes Omni-Path SMPs of up to 2048 bytes, and LIDs up to 0xefffff
 * @pkey_index: of the management P_Key on Omni-Path, which changes when the
 *	link comes or goes; 0 on InfiniBand
 * @status: 0, or why the adapter could not be asked; then @attr is all zero
 * @attr: its state, LID, LMC, manager's LID and SL, and table sizes
 */
struct weft_smi_port {
	u64 adapter;
	u32 number;
	u64 guid;
	bool opa;
	u16 pkey_index;
	int status;
	struct ib_port_attr attr;
};

/**
 * struct weft_smi_adapter - an adapter that has ports with a QP0
 * @id: names it in blocks and events. It is never 0 and never used again, even
 *	for the same card.
 * @name: of its RDMA device
 * @guid: its node GUID, in host order
 * @capabilities: IB_DEVICE_* flags
 * @num_ports: the length of @ports
 * @ports: those with a QP0, in order
 */
struct weft_smi_adapter {
	u64 id;
	char name[IB_DEVICE_NAME_MAX];
	u64 guid;
	u64 capabilities;
	u32 num_ports;
	const struct weft_smi_port *ports;
};

/**
 * struct weft_smi_info - a snapshot, which never changes
 * @num_adapters: the length of @adapters
 * @adapters: oldest first
 */
struct weft_smi_info {
	u32 num_adapters;
	const struct weft_smi_adapter *adapters;
};

/**
 * struct weft_smi_block - one SMP and its address
 * @next: the rest of a list, or NULL
 * @smp: the packet. Every block has room for an Omni-Path one.
 * @opa_smp: the same memory, for a packet whose base version is Omni-Path's
 * @context: the client's. A reply has its request's, and a request from the
 *	wire has NULL.
 * @status: how a post ended; see weft_smi_post()
 * @adapter: the &weft_smi_adapter.id to send from, or that received it
 * @port: the port's number
 * @length: the bytes to send, or 0 for as many as the base version allows.
 *	InfiniBand pads with zeros to 256, and Omni-Path to a multiple of 8.
 * @received: the bytes that arrived. The rest of the packet is zero.
 * @dlid: where to send it. For a directed route 0 means the permissive LID.
 * @slid: where it came from
 * @path_bits: which of the port's own LIDs to send from, or was addressed
 * @static_rate: an &enum ib_rate, or 0 for the port's own
 * @sl: the service level
 * @pkey_index: the P_Key, which only Omni-Path checks in an SMP
 * @grh: the global route header that it arrived with, or NULL
 * @timeout_ms: how long each try of a request waits for the reply, or 0 to
 *	expect none
 * @retries: how many more tries there are after the first
 */
struct weft_smi_block {
	struct weft_smi_block *next;
	union {
		struct ib_smp *const smp;
		struct opa_smp *const opa_smp;
	};
	void *context;
	int status;

	u64 adapter;
	u32 port;
	u32 length;
	u32 received;
	u32 dlid;
	u32 slid;
	u8 path_bits;
	u8 static_rate;
	u8 sl;
	u16 pkey_index;
	const struct ib_grh *grh;

	u32 timeout_ms;
	u8 retries;
};

/**
 * enum weft_smi_event_type - what an event is about
 * @WEFT_SMI_EVENT_PORT: a port has changed
 * @WEFT_SMI_EVENT_ADAPTER: an adapter has
 * @WEFT_SMI_EVENT_SEND_ERROR: a posted block has failed. Its list's completion
 *	follows.
 */
enum weft_smi_event_type {
	WEFT_SMI_EVENT_PORT,
	WEFT_SMI_EVENT_ADAPTER,
	WEFT_SMI_EVENT_SEND_ERROR,
};

/**
 * enum weft_smi_change - what has happened to a port or an adapter
 * @WEFT_SMI_PORT_ACTIVE: the port became active
 * @WEFT_SMI_PORT_DOWN: it stopped being active, or lost its link
 * @WEFT_SMI_PORT_LID: its LID changed
 * @WEFT_SMI_PORT_PKEY: its P_Key table did
 * @WEFT_SMI_PORT_SM: it has another manager, or was told to register anew
 * @WEFT_SMI_ADAPTER_ADDED: the adapter appeared after weft_smi_open()
 * @WEFT_SMI_ADAPTER_RENAMED: it has another name
 * @WEFT_SMI_ADAPTER_FAILED: its driver reported a fatal error
 * @WEFT_SMI_ADAPTER_REMOVED: it is gone, and every send on it has ended
 */
enum weft_smi_change {
	WEFT_SMI_PORT_ACTIVE		= BIT(0),
	WEFT_SMI_PORT_DOWN		= BIT(1),
	WEFT_SMI_PORT_LID		= BIT(2),
	WEFT_SMI_PORT_PKEY		= BIT(3),
	WEFT_SMI_PORT_SM		= BIT(4),
	WEFT_SMI_ADAPTER_ADDED		= BIT(8),
	WEFT_SMI_ADAPTER_RENAMED	= BIT(9),
	WEFT_SMI_ADAPTER_FAILED		= BIT(10),
	WEFT_SMI_ADAPTER_REMOVED	= BIT(11),
};

/**
 * struct weft_smi_event - valid until the event callback returns
 * @type: what it is about
 * @adapter: the &weft_smi_adapter.id
 * @port: the port's number, or 0 for an adapter's event
 * @changes: each &enum weft_smi_change since the last such event, in no order.
 *	weft_smi_update() tells where they have led.
 * @block: for a send error, the block, with its status
 * @post_context: for a send error, what weft_smi_post() was given
 */
struct weft_smi_event {
	enum weft_smi_event_type type;
	u64 adapter;
	u32 port;
	u32 changes;
	const struct weft_smi_block *block;
	void *post_context;
};

/**
 * struct weft_smi_config - what a client opens with
 * @blocks: the size of its pool, from 1 to %WEFT_SMI_MAX_BLOCKS. A request and
 *	its reply take a block each.
 * @receive: is given what has arrived, oldest first. If it is NULL, that waits
 *	for weft_smi_receive().
 * @event: is told of events, unless it is NULL
 * @context: for both
 */
struct weft_smi_config {
	unsigned int blocks;
	void (*receive)(struct weft_smi *smi, struct weft_smi_block *list, void *context);
	void (*event)(struct weft_smi *smi, const struct weft_smi_event *event, void *context);
	void *context;
};

/**
 * typedef weft_smi_done_fn - is told that every block of a posted list has ended
 * @smi: the client
 * @list: the blocks as they were posted, each with its status
 * @post_context: what weft_smi_post() was given
 */
typedef void (*weft_smi_done_fn)(struct weft_smi *smi, const struct weft_smi_block *list,
				 void *post_context);

/**
 * struct weft_smi_stats - where a client's blocks are
 * @free: in the pool
 * @reserved: those of @free that weft_smi_expect() has set aside
 * @owned: with the client
 * @posted: being sent, or awaiting a reply or their list's completion
 * @waiting: received, and not yet handed over
 * @dropped: packets that arrived when there was no block for them
 * @malformed: packets that were cut short, or did not answer their request
 */
struct weft_smi_stats {
	unsigned int free;
	unsigned int reserved;
	unsigned int owned;
	unsigned int posted;
	unsigned int waiting;
	u64 dropped;
	u64 malformed;
};

struct weft_smi *weft_smi_open(const struct weft_smi_config *config);
unsigned int weft_smi_close(struct weft_smi *smi);

const struct weft_smi_info *weft_smi_info(struct weft_smi *smi);
void weft_smi_info_put(const struct weft_smi_info *info);
int weft_smi_update(struct weft_smi *smi);
int weft_smi_uevent(struct weft_smi *smi, u64 adapter, char *envp[]);

struct weft_smi_block *weft_smi_get(struct weft_smi *smi, unsigned int *count);
int weft_smi_put(struct weft_smi *smi, struct weft_smi_block *list);
void weft_smi_stats(struct weft_smi *smi, struct weft_smi_stats *stats);

int weft_smi_prepare_directed(struct weft_smi_block *block, const struct weft_smi_port *from,
			      const u8 *path, unsigned int hops);
void weft_smi_prepare_routed(struct weft_smi_block *block, const struct weft_smi_port *from,
			     u32 dlid);
void weft_smi_prepare_reply(struct weft_smi_block *block, u16 status);
void *weft_smi_data(const struct weft_smi_block *block);

int weft_smi_post(struct weft_smi *smi, struct weft_smi_block *list, weft_smi_done_fn done,
		  void *post_context);

int weft_smi_expect(struct weft_smi *smi, u64 adapter, u32 port, unsigned int count);
struct weft_smi_block *weft_smi_receive(struct weft_smi *smi, unsigned int *count);

int weft_smi_claim_sm(struct weft_smi *smi, u64 adapter, u32 port);
int weft_smi_release_sm(struct weft_smi *smi, u64 adapter, u32 port);

#endif
