/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Clients of weft_smi that check what it does. One case runs at a time. */
#ifndef SMI_TEST_H
#define SMI_TEST_H

#include <linux/delay.h>
#include <weft/smi.h>

#include "runner.h"

/* How long something that must happen may take. */
#define ST_TIMEOUT	(90 * HZ)

#define ST_MAX_LIST	320

/* A timeout that no case waits for. */
#define ST_FOREVER_MS	(3600 * MSEC_PER_SEC)

struct st_case {
	const char *name;
	void (*run)(void);
	/* It needs help from outside, or disturbs the subnet, and so runs only when it is named. */
	bool by_name;
};

#define ST_CASE(function)	{ .name = #function, .run = function }
#define ST_NAMED_CASE(function)	{ .name = #function, .run = function, .by_name = true }

extern const struct st_case st_call_cases[];
extern const struct st_case st_fault_cases[];
extern const struct st_case st_manager_cases[];
extern const struct st_case st_mock_cases[];
extern const struct st_case st_opa_cases[];

/* main.c */
extern char *st_device;
extern char *st_peer;
extern unsigned int st_port;

#define st_await(condition)							\
	for (unsigned long deadline = jiffies + ST_TIMEOUT; !(condition);	\
	     usleep_range(1000, 2000))						\
		kt_check_msg(time_before(jiffies, deadline), "timed out: %s", #condition)

/* What a client's callbacks have been told. */
struct st_record {
	unsigned int received;
	unsigned int completions;
	unsigned int send_errors;
	/* Of the last list to complete */
	unsigned int length;
	unsigned int received_before;
	int statuses[ST_MAX_LIST];
	void *contexts[ST_MAX_LIST];
	/* Of the last send error */
	int error_status;
	void *error_context;
	void *error_post_context;
	/* All so far, and where the last was */
	u32 port_changes;
	u32 adapter_changes;
	u64 event_adapter;
	u32 event_port;
	unsigned int completions_at_removal;
};

struct st_client {
	struct list_head node;
	struct weft_smi *smi;
	unsigned int blocks;
	/* The port under test, from the first snapshot */
	struct weft_smi_port port;
	/* Is called in each completion callback. */
	void (*hook)(struct st_client *client, const struct weft_smi_block *list);

	/* Protects the record and the inbox while callbacks may still come. */
	struct mutex lock;
	struct st_record record;
	struct weft_smi_block *inbox;
};

/* client.c. Whatever is still open when a case ends is closed, and must have a full pool. */
enum st_reception { ST_CALLBACK, ST_POLLING };

struct st_client *st_open(unsigned int blocks, enum st_reception reception);
unsigned int st_close(struct st_client *client);
void st_check_pools(void);
void st_close_all(void);

bool st_find_port(struct st_client *client, const char *device, u32 number,
		  struct weft_smi_port *port);
struct weft_smi_stats st_stats(struct st_client *client);
const struct st_record *st_recorded(struct st_client *client);
struct weft_smi_block *st_get(struct st_client *client, unsigned int count);
struct weft_smi_block *st_take(struct st_client *client);
void st_put(struct st_client *client, struct weft_smi_block *list);
void st_prepare_get(struct weft_smi_block *block, const struct weft_smi_port *from,
		    unsigned int hops, __be16 attribute);
void st_post(struct st_client *client, struct weft_smi_block *list);
int st_send(struct st_client *client, struct weft_smi_block *list);
struct weft_smi_block *st_call(struct st_client *client, struct weft_smi_block *request);

/* attribute.c: what the cases read of NodeInfo and PortInfo, in either format. */
#define ST_OPA_ONE_BLOCK	BIT(24)

struct st_node {
	u64 node_guid;
	u64 port_guid;
	u8 num_ports;
	u16 num_pkeys;
};

struct st_link {
	u8 number;
	u8 state;
	u32 lid;
	bool is_sm;
};

void st_set_attribute(struct weft_smi_block *block, __be16 attribute);
struct st_node st_read_node(const struct weft_smi_block *block);
struct st_link st_read_link(const struct weft_smi_block *block);

/* mock.c: an Omni-Path adapter with one port, at whose far end is the case itself. */
#define ST_MOCK_NAME		"smitest0"
#define ST_MOCK_GUID		0x0257454602000100

void st_mock_add(void);
void st_mock_remove(void);
void st_mock_event(enum ib_event_type type);
unsigned int st_mock_sent(void);
struct opa_smp *st_mock_last(void);
void st_mock_deliver(const void *packet, unsigned int length, u32 slid);

#endif
