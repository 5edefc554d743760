/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A ConnectX-5's firmware: its commands, its objects and its event queues. */
#ifndef WEFT_SIM_MLX5_HCA_H
#define WEFT_SIM_MLX5_HCA_H

#include <inttypes.h>

#include "models/mlx5/layout.h"
#include "pci/pci.h"
#include "sparse.h"
#include "transport/transport.h"

#define PCI_DEVICE_CONNECTX5 0x1017
#define MELLANOX_OUI 0x0002c9
#define NODE_DESCRIPTION "MT4119 ConnectX-5 (weft-sim)"

#define LOG_BAR_SIZE 25
#define LOG_UAR_SPACE 24
#define MAX_UARS (BIT(LOG_UAR_SPACE) / MLX5_ADAPTER_PAGE_SIZE)
#define MAX_VECTORS 32
#define LOG_MAX_COMMANDS 5
#define LOG_MAX_WQES 15
#define LOG_MAX_CQES 22
#define LOG_MAX_MESSAGE 30
#define LOG_MAX_READS 4
#define LOG_MAX_KLMS 16
#define LOG_MAX_GROUPS 13
#define MAX_GROUP_MEMBERS 240
#define MAX_INDIRECTION 4
#define NUM_PKEYS 128
#define TIMER_KHZ 156250
#define NULL_MKEY 0x700
#define MAX_FIRMWARE_PAGES 8

/* Device memory is in the BAR after the UARs. Its alignments are counted from 64 bytes. */
#define MEMIC_START BIT(LOG_UAR_SPACE)
#define MEMIC_WINDOW (MLX5_MAX_MEMIC_PAGES * PAGE_SIZE)
#define MEMIC_CAPACITY (128 * 1024)
#define MEMIC_LOG_MAX_ALIGNMENT (MLX5_ADAPTER_PAGE_SHIFT - MLX5_MEMIC_BASE_ALIGN)

/* Bits, so that a command can name all the phases that allow it. */
enum phase {
	PHASE_DISABLED = BIT(0),
	PHASE_ENABLED = BIT(1), /* after ENABLE_HCA */
	PHASE_OPEN = BIT(2), /* after INIT_HCA */
	PHASE_DEAD = BIT(3),
};

/* Each kind comes before those that it uses, which is the order of teardown. */
enum object_kind {
	OBJECT_QP,
	OBJECT_DCT,
	OBJECT_SQ,
	OBJECT_FLOW_TABLE,
	OBJECT_FLOW_COUNTER,
	OBJECT_TIR,
	OBJECT_RQT,
	OBJECT_RQ,
	OBJECT_TIS,
	OBJECT_RMP,
	OBJECT_XRC_SRQ,
	OBJECT_CQ,
	OBJECT_EQ,
	OBJECT_MKEY,
	OBJECT_UMEM,
	OBJECT_PD,
	OBJECT_XRCD,
	OBJECT_TRANSPORT_DOMAIN,
	OBJECT_Q_COUNTER,
	OBJECT_UAR,
	OBJECT_UCTX,
	NUM_OBJECT_KINDS,
};

/* The first member of everything that the firmware gives a number. */
struct object {
	struct hca *hca;
	enum object_kind kind;
	u32 number;
	u16 uid; /* the context that owns it; 0 for the kernel */
	unsigned int users;
	unsigned int num_used;
	struct object *used[8];
};

struct object_table {
	struct sparse objects;
	u32 size;
	u32 count;
	u32 last;
};

/* A queue's memory, as a list of pages. */
struct buffer {
	u64 *pages;
	u8 page_shift;
	u64 offset;
};

/* Where a command says that a queue is: in a UMEM, or else in the pages that follow it. */
struct buffer_source {
	bool in_umem;
	u32 umem_id;
	u64 umem_offset;
	u8 log_page_size; /* in units of 4 KiB */
	u8 page_offset; /* in 64ths of a page */
	const void *pages;
};

struct command {
	const char *name;
	u16 opcode;
	u16 op_mod;
	u16 uid;
	enum object_kind kind;
	void *object; /* the one that it names */
	u8 status;
	/* Both have zeros beyond their length, as far as any fixed layout reaches. */
	void *in;
	void *out;
	u32 in_len;
	u32 out_len;
};

/* Where a packet goes, or where an answer to it would. */
struct address {
	u8 gid[IB_GID_LEN];
	u8 mac[6];
	u16 lid; /* on Ethernet, UDP's source port */
	u32 flow_label;
	u8 path_bits;
	u8 sl;
	u8 gid_index;
	u8 hop_limit;
	u8 tclass;
	bool global;
};

struct hca;
struct qp;

/**
 * struct link_ops - what differs between InfiniBand and Ethernet
 * @create: attaches the port to its fabric
 * @reset: takes the link down, and forgets what the driver set
 * @start: brings it up, at INIT_HCA
 * @set_cable: plugs or pulls the cable
 * @send: sends and frees a packet that starts with the BTH
 * @pkey: an entry of the port's table
 * @access_register: serves a register of the port; false if there is no such register
 */
struct link_ops {
	void (*create)(struct hca *hca);
	void (*reset)(struct hca *hca);
	void (*start)(struct hca *hca);
	void (*set_cable)(struct hca *hca, bool plugged);
	void (*send)(struct qp *qp, struct packet *packet, const struct address *to);
	u16 (*pkey)(struct hca *hca, u16 index);
	bool (*access_register)(struct hca *hca, struct command *cmd, u16 id, void *data,
				bool write);
};

struct hca {
	struct device device;
	struct pci_function pci;
	const struct link_ops *link;
	struct ib_node *node; /* it has either this or the next */
	struct eth_port *eth;
	u64 guid;

	enum phase phase;
	u8 interface_state;
	u64 command_queue;
	u32 commands_due;
	struct timer command_delay;
	unsigned int rejections;
	u32 health_counter;
	u32 arm_latch[MAX_UARS];

	u64 pages[MAX_FIRMWARE_PAGES];
	u32 num_pages;
	u8 issi;

	struct object_table tables[NUM_OBJECT_KINDS];
	struct eq *event_eqs[MLX5_EVENT_TYPE_MAX];
	struct qp *special_qps[2];
	LIST_HEAD(, mcast_group) groups;
	unsigned int num_groups;
	LIST_HEAD(, page_fault) page_faults;
	u32 last_fault_token;

	struct {
		u8 bytes[MEMIC_WINDOW];
		bool used[MEMIC_WINDOW / MLX5_MEMIC_BASE_SIZE];
		u32 allocated;
	} memic;
};

/* A handler fails by calling mlx5_reject(), or because something that it called did. */
typedef void command_fn(struct hca *hca, struct command *cmd);

static inline u64 hca_timer(void)
{
	return time_now() / (NSEC_PER_MSEC / 6250) * (TIMER_KHZ / 6250);
}

/* device.c */
void mlx5_hca_reset(struct hca *hca);

/* cmd.c */
void mlx5_cmd_init(struct hca *hca);
void mlx5_cmd_reset(struct hca *hca);
void mlx5_cmd_doorbell(struct hca *hca, u32 slots);

/* Fails the command with @status, and logs why. Programs can cause this, so it is no violation. */
__printf(4, 5) void mlx5_reject(struct hca *hca, struct command *cmd, u8 status, const char *format,
				...);

/* Whether @condition holds. If not, rejects the command for a bad parameter. */
#define require(hca, cmd, condition) \
	((condition) ||              \
	 (mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_PARAM_ERR, "needs %s", #condition), false))

/* caps.c */
command_fn mlx5_cmd_query_hca_cap, mlx5_cmd_set_hca_cap;

/* firmware.c */
command_fn mlx5_cmd_enable_hca, mlx5_cmd_disable_hca, mlx5_cmd_query_issi, mlx5_cmd_set_issi,
	mlx5_cmd_query_pages, mlx5_cmd_manage_pages, mlx5_cmd_init_hca, mlx5_cmd_teardown_hca,
	mlx5_cmd_query_adapter, mlx5_cmd_access_reg, mlx5_cmd_query_nic_vport_context,
	mlx5_cmd_query_hca_vport_pkey, mlx5_cmd_nop;

/* object.c */
command_fn mlx5_cmd_alloc, mlx5_cmd_destroy;
void mlx5_objects_init(struct hca *hca);
void mlx5_objects_resize(struct hca *hca);
void mlx5_objects_destroy(struct hca *hca);
u8 mlx5_objects_log_max(const struct hca *hca, enum object_kind kind);
void *mlx5_object_find(struct hca *hca, enum object_kind kind, u32 number);
void *mlx5_object_lookup(struct hca *hca, struct command *cmd, enum object_kind kind, u32 number);
void *mlx5_object_create(struct hca *hca, struct command *cmd, size_t size);
void *mlx5_object_use(struct object *user, struct command *cmd, enum object_kind kind, u32 number);
void mlx5_object_destroy(struct object *object);

/* buffer.c: these use the UMEMs in @owner's name. */
command_fn mlx5_cmd_create_umem;
void mlx5_umem_release(struct object *object);
bool mlx5_buffer_init(struct buffer *buffer, struct object *owner, struct command *cmd,
		      const struct buffer_source *source, u64 size, bool write);
u64 mlx5_dbrec_address(struct object *owner, struct command *cmd, bool in_umem, u32 umem_id,
		       u64 address);
struct buffer_source mlx5_wq_source(const void *wq);
u64 mlx5_wq_dbrec(struct object *owner, struct command *cmd, const void *wq);
u64 mlx5_buffer_address(const struct buffer *buffer, u64 offset);
bool mlx5_buffer_read(struct hca *hca, const struct buffer *buffer, u64 offset, void *buf, u32 len);
bool mlx5_dbrec_read(struct hca *hca, u64 dbrec, unsigned int index, u32 *counter);

/* memic.c */
command_fn mlx5_cmd_alloc_memic, mlx5_cmd_dealloc_memic;
u8 *mlx5_memic_at(struct hca *hca, u64 address, u64 len);
void mlx5_memic_reset(struct hca *hca);

/* eq.c */
command_fn mlx5_cmd_create_eq;
void mlx5_eq_release(struct object *object);
void mlx5_eq_doorbell(struct hca *hca, u32 uar, u32 value, bool arm);
void mlx5_eq_push(struct eq *eq, struct mlx5_eqe *eqe);
bool mlx5_event_raise(struct hca *hca, struct mlx5_eqe *eqe);
void mlx5_event_for_queue(struct hca *hca, enum mlx5_event type, u32 number);
void mlx5_event_for_port(struct hca *hca, u8 subtype);

/* cq.c */
struct cq;
command_fn mlx5_cmd_create_cq, mlx5_cmd_query_cq, mlx5_cmd_modify_cq;
void mlx5_cq_release(struct object *object);
void mlx5_cq_doorbell(struct hca *hca, u32 uar, u32 command, u32 cqn);
u32 mlx5_cq_inline_room(const struct cq *cq);
bool mlx5_cq_push(struct cq *cq, struct mlx5_cqe128 *entry, bool solicited);

/* ib.c */
extern const struct link_ops mlx5_ib_link_ops;
command_fn mlx5_cmd_mad_ifc, mlx5_cmd_query_hca_vport_context;

/* eth_port.c */
extern const struct link_ops mlx5_eth_link_ops;

#endif
