/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state of an InfiniHost III, and what the model's files share. */
#ifndef WEFT_SIM_ARBEL_HCA_H
#define WEFT_SIM_ARBEL_HCA_H

#include <inttypes.h>

#include <weft/hw/arbel_cmd.h>
#include <weft/hw/arbel_context.h>
#include <weft/hw/arbel_queue.h>
#include <weft/hw/arbel_regs.h>

#include "fabric/ib_port.h"
#include "fabric/pause.h"
#include "pci/pci.h"
#include "record.h"
#include "sparse.h"
#include "transport/transport.h"

/* Where a real card's firmware puts the registers that drivers must ask for */
#define REG_EQ_ARM 0x61748
#define REG_EQ_SET_CI 0x72000
#define REG_ERROR_BUFFER 0x82a50
#define REG_CLEAR_INT 0xf00d8
#define ERROR_BUFFER_WORDS 16
#define INTA_PIN 16

#define LOG_MAX_COMMANDS 4
#define LOG_MAX_UARS 11
#define LOG_MAX_WQES 14
#define LOG_MAX_CQES 17
#define LOG_MAX_EQS 6
#define MAX_VECTORS 32
#define MAX_WQE_SIZE 496
#define EQPC_SIZE 64
#define MAX_ICM_SIZE (511ULL << 30)

#define MAX_COMMANDS (1U << LOG_MAX_COMMANDS)
#define MAX_UARS (1U << LOG_MAX_UARS)
#define MAX_EQS (1U << LOG_MAX_EQS)
#define NUM_EVENT_TYPES 64

struct profile {
	u16 device_id;
	u8 num_ports;
	u16 firmware[3];
	bool fast_keys;
	const char *description;
	const char *board_id;
};

/* Bits, so that a command can name all the phases that allow it. */
enum phase {
	PHASE_BOOT = BIT(0),
	PHASE_RUNNING = BIT(1), /* after RUN_FW */
	PHASE_OPEN = BIT(2), /* after INIT_HCA */
	PHASE_DEAD = BIT(3),
};

struct command {
	struct arbel_hcr hcr;
	enum arbel_opcode opcode;
	const char *name;
	u8 op_modifier;
	u32 in_modifier;
	u64 in_param;
	u64 result; /* returned in place of the output parameter */
	size_t in_len;
	size_t out_len; /* a handler that sets it has @out written to the output mailbox */
	union mailbox {
		u8 bytes[ARBEL_MAILBOX_SIZE];
		struct arbel_map_entry map[ARBEL_MAILBOX_SIZE / sizeof(struct arbel_map_entry)];
		struct arbel_query_fw firmware;
		struct arbel_dev_lim limits;
		struct arbel_query_adapter adapter;
		struct arbel_init_hca init_hca;
		struct arbel_init_ib init_ib;
		struct arbel_set_ib set_ib;
		struct arbel_mad_ifc mad_ifc;
		struct mad mad;
		struct arbel_mpt mpt;
		struct arbel_eq_context eq;
		struct arbel_cq_context cq;
		struct arbel_srq_context srq;
		struct arbel_qp_mailbox qp;
	} in, out;
};

/* ICM that the device is using, and that the driver therefore may not unmap. */
struct icm_holds {
	unsigned int count;
	struct icm_range {
		u64 address;
		u64 len;
	} ranges[8];
};

/* Host memory that the firmware has to itself. */
struct area {
	const char *name;
	u64 *pages;
	u32 num_pages;
	u32 wanted;
};

enum object_kind {
	OBJECT_QP,
	OBJECT_SRQ,
	OBJECT_CQ,
	OBJECT_EQ,
	OBJECT_MPT,
	NUM_OBJECT_KINDS,
};

struct object_limits {
	const char *name;
	u32 reserved;
	u8 log_max;
	u16 context_size;
};

extern const struct object_limits object_limits[NUM_OBJECT_KINDS];

/* The first member of everything that software creates by number. */
struct object {
	enum object_kind kind;
	u32 number; /* its low bits index the table, and the rest change with each reuse */
	unsigned int users;
	struct icm_holds holds;
};

struct object_table {
	u64 base;
	u32 size;
	struct sparse objects;
};

/* A doorbell record, and what it must say about itself. */
struct dbrec {
	u64 address;
	enum arbel_dbrec_type type;
	u32 number;
};

/* The buffer of an EQ or a CQ. */
struct ring {
	bool translated;
	u64 start;
	u32 size;
	u32 lkey;
	u32 pd;
	u32 producer;
	u32 consumer;
};

struct cq;
struct srq;

struct work_queue {
	u32 base;
	u32 size;
	u32 stride;
	u16 fetched;
	struct dbrec dbrec;
	struct cq *cq;
};

/* How a send WQE is described: by a doorbell, or by the WQE before it. */
struct wqe_link {
	bool valid;
	bool fence;
	u8 opcode;
	u8 units;
};

struct qp {
	struct object object;
	struct hca *hca;
	struct arbel_qp_context context;
	enum arbel_service service;
	u32 pd;
	struct tp_qp tp;
	struct pause_sender pause;

	struct work_queue sq;
	u16 rung; /* send WQEs that doorbells have announced */
	struct wqe_link *doorbells; /* by WQE; valid where a batch starts */
	struct wqe_link chained;
	struct work_queue rq;
	struct srq *srq;

	bool drained_event;
	struct timer flush_timer;
	u64 flush_interval;
};

struct hca {
	struct device device;
	const struct profile *profile;
	struct pci_function pci;
	struct ib_node node;
	const struct ib_parsed *receiving; /* the packet being delivered */

	enum phase phase;
	struct arbel_hcr hcr;
	struct arbel_hcr queued[MAX_COMMANDS]; /* event commands, oldest first */
	unsigned int num_queued;
	struct work command_work;
	struct timer command_delay;
	__be32 doorbell_latch[MAX_UARS][2];

	struct area firmware_area;
	struct area aux_area;
	u64 icm_size;
	struct sparse icm;

	/* From INIT_HCA until CLOSE_HCA */
	struct arbel_init_hca setup;
	struct icm_holds holds;
	struct object_table tables[NUM_OBJECT_KINDS];
	u8 event_eqs[NUM_EVENT_TYPES]; /* by type, the EQ's number plus 1 */
	u32 special_qps[2]; /* the numbers of port 1's QP0 and QP1, or 0 */
	u64 tpt_epoch;

	/* Faults, which outlast resets */
	bool small_pages;
	bool few_eqs;
	bool explicit_acks;
	u8 first_dead_vector; /* or 0 */
};

typedef enum arbel_status command_fn(struct hca *hca, struct command *cmd);

static inline u64 be32_pair(__be32 high, __be32 low)
{
	return (u64)be32toh(high) << 32 | be32toh(low);
}

/* cmd.c */
void cmd_init(struct hca *hca);
void cmd_reset(struct hca *hca);
void cmd_write_register(struct hca *hca, unsigned int offset, __be32 value);

/* fields.c */
extern const struct record_field param_fields[], map_fields[], init_hca_fields[], init_ib_fields[],
	set_ib_fields[], mad_fields[], mpt_fields[], eq_fields[], cq_fields[], srq_fields[],
	qp_fields[], mgm_fields[], gid_fields[];

/* firmware.c */
command_fn cmd_query_fw, cmd_query_dev_lim, cmd_query_adapter, cmd_local_memory, cmd_run_fw,
	cmd_init_hca, cmd_close_hca, cmd_nop;
void hca_close(struct hca *hca);

/* icm.c */
command_fn cmd_map_fa, cmd_unmap_fa, cmd_set_icm_size, cmd_map_icm_aux, cmd_unmap_icm_aux,
	cmd_map_icm, cmd_unmap_icm;
void icm_init(struct hca *hca);
void icm_reset(struct hca *hca);
bool icm_read(struct hca *hca, u64 address, void *buf, size_t len, const char *what);
bool icm_write(struct hca *hca, u64 address, const void *buf, size_t len, const char *what);
bool icm_hold(struct hca *hca, struct icm_holds *holds, u64 address, u64 len, const char *what);
void icm_release(struct hca *hca, struct icm_holds *holds);

/* object.c */
void *object_at(struct hca *hca, enum object_kind kind, u32 index);
void *object_find(struct hca *hca, enum object_kind kind, u32 number);
void *object_lookup(struct hca *hca, enum object_kind kind, u32 number, const struct command *cmd);
void *object_create(struct hca *hca, enum object_kind kind, u32 number, size_t size,
		    const void *context);
bool object_idle(struct hca *hca, const struct object *object);
void object_destroy(struct hca *hca, struct object *object);
u64 object_address(const struct hca *hca, const struct object *object);
u64 uarc_size(const struct hca *hca);
bool dbrec_hold(struct hca *hca, struct object *owner, struct dbrec *dbrec,
		enum arbel_dbrec_type type, u32 uar, u32 index);
bool dbrec_read(struct hca *hca, const struct dbrec *dbrec, u32 *counter);

/* mr.c */
command_fn cmd_sw2hw_mpt, cmd_query_mpt, cmd_hw2sw_mpt, cmd_write_mtt, cmd_sync_tpt;
bool mr_check(struct hca *hca, u32 pd, u32 key, u64 address, u64 len, enum tp_access access);
bool mr_copy(struct hca *hca, u32 pd, u32 key, u64 address, void *buf, u32 len,
	     enum tp_access access);

/* eq.c */
command_fn cmd_sw2hw_eq, cmd_query_eq, cmd_hw2sw_eq, cmd_map_eq;
bool ring_access(struct hca *hca, const struct ring *ring, void *entry, bool write);
void eq_arm(struct hca *hca, u64 mask);
void eq_set_consumer(struct hca *hca, u32 eqn, u32 consumer);
bool event_raise(struct hca *hca, struct arbel_eqe *eqe);
void event_for_queue(struct hca *hca, enum arbel_event type, u32 number);
void event_completion(struct hca *hca, u32 eqn, u32 cqn);

/* cq.c */
command_fn cmd_sw2hw_cq, cmd_query_cq, cmd_hw2sw_cq, cmd_resize_cq;
void cq_doorbell(struct hca *hca, u32 uar, u32 command, u32 consumer);
bool cq_push(struct hca *hca, struct cq *cq, struct arbel_cqe *cqe, bool solicited);

/* srq.c */
command_fn cmd_sw2hw_srq, cmd_query_srq, cmd_hw2sw_srq, cmd_arm_srq;
bool srq_fetch(struct hca *hca, struct srq *srq, struct tp_recv *wr);
u32 srq_pd(const struct srq *srq);

/* qp.c */
command_fn cmd_rst2init_qp, cmd_modify_qp, cmd_2err_qp, cmd_2rst_qp, cmd_query_qp,
	cmd_conf_special_qp;
void qp_destroy(struct qp *qp);
void qp_fatal(struct qp *qp, const char *why);
void qp_event(struct tp_qp *tp, enum tp_event event);

static inline struct qp *to_qp(struct tp_qp *tp)
{
	return container_of(tp, struct qp, tp);
}

/* wqe.c */
extern const struct tp_ops qp_transport_ops;
void send_doorbell(struct hca *hca, u32 uar, u32 batch, u32 queue);
void recv_parse(const void *wqe, u32 len, u32 address, struct tp_recv *wr);

/* port.c */
command_fn cmd_init_ib, cmd_close_ib, cmd_set_ib, cmd_mad_ifc;
extern const struct ib_port_limits port_limits;
void ports_init(struct hca *hca);
void ports_reset(struct hca *hca);

/* link.c */
struct ib_port *path_port(struct hca *hca, __be32 port_word);
void link_receive(struct ib_port *port, struct packet *packet);
void link_send_connected(struct qp *qp, struct packet *packet);
void link_send_datagram(struct qp *qp, struct packet *packet, const struct arbel_av *av);
void link_send_raw(struct qp *qp, struct packet *packet, u32 flags);

/* mcast.c */
command_fn cmd_read_mgm, cmd_write_mgm, cmd_mgid_hash;
#define MAX_MGM_SIZE 512
#define MAX_MGM_MEMBERS ((MAX_MGM_SIZE - sizeof(struct arbel_mgm)) / sizeof(__be32))
size_t mgm_size(const struct hca *hca);
unsigned int mcast_members(struct hca *hca, const u8 *gid, u32 qpns[MAX_MGM_MEMBERS]);

#endif
