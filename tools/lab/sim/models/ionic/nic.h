/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The adapter without its RDMA half: registers, firmware, and the LIF's Ethernet side. */
#ifndef WEFT_SIM_MODELS_IONIC_NIC_H
#define WEFT_SIM_MODELS_IONIC_NIC_H

#include <inttypes.h>
#include <linux/if_ether.h>

#include "fabric/offload.h"
#include "models/ionic/adapter.h"
#include "record.h"

#include <weft/hw/ionic_eth.h>

#define NIC_SPEED 100000
#define NIC_MIN_FRAME 64
#define NIC_MAX_FRAME 9216
#define NIC_MAX_MTU (NIC_MAX_FRAME - ETH_HLEN - OFFLOAD_VLAN_LEN)
#define NIC_MAC_FILTERS 32
#define NIC_VLAN_FILTERS 16
#define NIC_COALESCE_USEC 3
#define NIC_QUEUE_PAIRS 8
#define NIC_RSS_ENTRIES 128
#define NIC_VFS 2
#define NIC_FEATURES                                                                        \
	(IONIC_FEATURE_VLAN_INSERT | IONIC_FEATURE_VLAN_STRIP | IONIC_FEATURE_VLAN_FILTER | \
	 IONIC_FEATURE_RX_HASH | IONIC_FEATURE_RX_CSUM | IONIC_FEATURE_TX_SG |              \
	 IONIC_FEATURE_RX_SG | IONIC_FEATURE_TX_CSUM | IONIC_FEATURE_TSO_IPV4 |             \
	 IONIC_FEATURE_TSO_IPV6 | IONIC_FEATURE_TSO_ECN | IONIC_FEATURE_TUNNELS)

/* The hardware's numbers differ from the logical ones, so a driver that mixes them up fails. */
#define NIC_HW_LIF 1
#define NIC_HW_QID 7 /* of the first queue of each type */
#define NIC_HW_QTYPE(qtype) ((qtype) ^ 2)

STAILQ_HEAD(nic_frames, packet);

struct nic_vector {
	struct nic *nic;
	struct timer coalescing;
	u32 coalesce;
	s32 credits;
	u32 unserved; /* entries since the driver last unmasked it, as its handler ends by doing */
	bool masked;
	bool automask;
	bool latched; /* there is an entry that no interrupt has announced */
};

struct nic_queue {
	char name[24];
	u32 size; /* 0 until Q_INIT */
	bool enabled;
	bool stalled;
	bool interrupts;
	bool stamped;
	u16 vector;
	u16 doorbell_page;
	u8 max_sg;
	u8 sg_stride;
	u64 ring, completions, sg_lists;
	u32 head, tail; /* slots */
	u64 completed; /* entries ever written */

	/* Between the first descriptor of a large send and its last */
	bool in_tso;
	bool tso_failed;
	struct offload_tso tso;
};

/* A descriptor's own buffer, and those of its list. */
struct nic_buffers {
	struct ionic_eth_sge at[1 + IONIC_ETH_SG_STRIDE_WIDE];
	unsigned int count;
};

struct nic_rss {
	u16 types;
	u8 key[IONIC_RSS_KEY_SIZE];
	u8 table[NIC_RSS_ENTRIES];
};

struct nic_filter {
	bool used;
	enum ionic_filter_kind kind;
	u16 vlan;
	u8 mac[ETH_ALEN];
};

/* All that LIF_RESET forgets. */
struct nic_lif {
	bool exists;
	u64 info_address;
	struct ionic_lif_info info;
	u16 accept;
	struct nic_filter filters[NIC_MAC_FILTERS + NIC_VLAN_FILTERS];
	u64 ever_granted; /* a frame may still be queued when its feature is turned off */
	enum ionic_tx_stamps tx_stamps;
	struct nic_rss rss;
	struct nic_queue queues[IONIC_NUM_QTYPES][NIC_QUEUE_PAIRS];
};

enum nic_flash_step {
	FLASH_IDLE,
	FLASH_INSTALLING,
	FLASH_ACTIVATING,
};

/* An image is known by its CRC-32, which is all that the model keeps of it. */
struct nic_flash {
	u32 received, crc;
	bool has_magic;
	enum nic_flash_step step;
	u64 step_ends;
	u8 slot; /* that the running firmware is in */
	bool activated;
};

enum nic_firmware {
	FIRMWARE_RUNNING,
	FIRMWARE_HUNG, /* it claims to run, but only RESET gets an answer */
	FIRMWARE_STOPPED,
};

struct nic {
	struct ionic ionic;
	struct pci_description description;
	u8 mac[ETH_ALEN];

	enum nic_firmware firmware;
	char version[IONIC_INFO_TEXT_SIZE];
	struct nic_flash flash;
	u8 generation;
	u32 last_heartbeat;
	struct timer stop, boot, thaw;
	bool just_restarted; /* the first command gets RETRY */
	bool identified;
	bool command_waits; /* in the registers, for firmware that has hung */
	unsigned int max_vectors;
	u64 clock_start;
	u32 clock_high; /* as the last read of the low word latched it */

	u8 command_regs[IONIC_REG_CMD_DATA + IONIC_CMD_DATA_SIZE - IONIC_REG_CMD_GO];
	struct timer register_delay, admin_delay;
	struct nic_vector vectors[IONIC_SIM_VECTORS];
	unsigned int doorbells_to_miss;

	bool cable;
	bool port_exists;
	struct ionic_port_settings port_settings;
	__le64 port_counters[IONIC_NUM_PORT_COUNTERS];
	bool link_up;
	u16 times_down;
	u64 port_info_address;

	struct nic_lif lif;
	struct timer publish;
	struct work transmit, receive;
	struct nic_frames arrived, looped;

	struct nic *vfs[NIC_VFS];
	/* These are a VF's. */
	struct nic *pf;
	u64 vf_settings[IONIC_NUM_VF_ATTRIBUTES];
};

#define to_nic(pointer, member) container_of(pointer, struct nic, member)
#define nic_violation(nic, ...) violation(&(nic)->ionic.device, __VA_ARGS__)

#define nic_for_each_vf(vf, nic)                                                                  \
	for (struct nic *const *at_ = (nic)->vfs, *vf; at_ < (nic)->vfs + NIC_VFS && (vf = *at_); \
	     at_++)

static inline bool nic_has_feature(const struct nic *nic, u64 feature)
{
	return le64toh(nic->lif.info.settings.features) & feature;
}

static inline unsigned int nic_queue_count(enum ionic_qtype qtype)
{
	return qtype == IONIC_QTYPE_RX || qtype == IONIC_QTYPE_TX ? NIC_QUEUE_PAIRS : 1;
}

static inline void *nic_command_reg(struct nic *nic, u32 offset)
{
	return nic->command_regs + (offset - IONIC_REG_CMD_GO);
}

/* vector.c */
void nic_vectors_reset(struct nic *nic);
u32 nic_vector_read(struct nic *nic, u32 offset);
void nic_vector_write(struct nic *nic, u32 offset, u32 value);

/* firmware.c */
void nic_firmware_init(struct nic *nic);
void nic_firmware_reset(struct nic *nic);
void nic_register_command(struct nic *nic);
void nic_admin_doorbell(struct nic *nic);

/* fields.c */
void nic_record(struct nic *nic, const union ionic_cmd *cmd, bool queued, u8 status);

/* A command. @data is the data registers, or NULL on the admin queue. */
struct nic_request {
	const union ionic_cmd *cmd;
	struct ionic_result *result;
	void *data;
};

typedef enum ionic_status nic_command(struct nic *nic, const struct nic_request *request);

/* clock.c */
nic_command nic_set_clock;
void nic_clock_start(struct nic *nic);
void nic_clock_identify(const struct nic *nic, struct ionic_dev_identity *identity);
u32 nic_clock_read(struct nic *nic, u32 offset);

/* flash.c */
nic_command nic_fw_download, nic_fw_control;
void nic_flash_boot(struct nic *nic);

/* port.c */
nic_command nic_port_identify, nic_port_init, nic_port_reset, nic_port_setattr, nic_qos_identify;
void nic_port_default(struct nic *nic);
bool nic_port_publish(struct nic *nic);
void nic_port_forget(struct nic *nic);
void nic_link_update(struct nic *nic);
u8 nic_link_code(const struct nic *nic);
__le32 nic_link_speed(const struct nic *nic);

/* lif.c */
nic_command nic_lif_identify, nic_lif_init, nic_lif_reset, nic_lif_getattr, nic_lif_setattr;
void nic_link_init(struct nic *nic);
bool nic_lif_publish(struct nic *nic);
void nic_lif_forget(struct nic *nic);
void nic_count(struct nic *nic, __le64 *counter, u64 amount);

/* filter.c */
nic_command nic_rx_mode_set, nic_filter_add, nic_filter_del;
enum ionic_cast nic_cast(const u8 *frame);
bool nic_has_address(const struct nic *nic, const u8 *mac);
bool nic_accepts_address(const struct nic *nic, const struct packet *frame);
bool nic_accepts_vlan(const struct nic *nic, const struct packet *frame);

/* eth_queue.c */
nic_command nic_queue_identify, nic_queue_init, nic_queue_control;
void nic_doorbell(struct nic *nic, u32 page, u32 hw_qtype, u64 value);
bool nic_queue_ready(const struct nic *nic, const struct nic_queue *queue);
bool nic_queue_take(struct nic *nic, struct nic_queue *queue, void *desc, size_t size, u32 *slot);
bool nic_queue_read_list(struct nic *nic, const struct nic_queue *queue, u32 slot,
			 unsigned int count, struct nic_buffers *buffers);
void nic_queue_complete(struct nic *nic, struct nic_queue *queue, const void *completion,
			u64 ticks);
void nic_notify(struct nic *nic, enum ionic_notice_code code);

/* ether.c */
void nic_ether_init(struct nic *nic);
void nic_count_frame(struct nic *nic, struct ionic_traffic *traffic, const struct packet *frame);
bool nic_fits_mtu(const struct nic *nic, const struct packet *frame);
void nic_send_frame(struct nic *nic, struct packet *frame);

/* vf.c */
nic_command nic_vf_setattr, nic_vf_ctrl;
void nic_vfs_changed(struct pci_function *pci);
void nic_vfs_stop(struct nic *nic);
void nic_vfs_forget_addresses(struct nic *nic);
void nic_vf_publish(struct nic *vf);
bool nic_vf_has_link(const struct nic *vf);
bool nic_is_trusted(const struct nic *nic);
bool nic_may_have_mac(const struct nic *nic, const u8 *mac);
bool nic_vf_admit_sent(const struct nic *vf, struct packet *frame);
bool nic_vf_admit_received(const struct nic *vf, struct packet *frame);

/* eth_tx.c */
void nic_transmit(struct work *work);

/* eth_rx.c */
enum ionic_status nic_set_rss(struct nic *nic, const struct ionic_rss_settings *settings);
void nic_receive(struct nic *nic, struct packet *frame);

#endif
