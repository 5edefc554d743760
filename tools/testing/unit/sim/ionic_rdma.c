// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ionic's RDMA half, as a correct driver and any program see it. None is a violation. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ionic_host.h"
#include "ionic_verbs.h"

#define SIZE (8 * PAGE)
#define SIGNALED IONIC_WQE_SIGNALED
#define WINDOW_1 (IONIC_MR_OWN_TAG | IONIC_MR_WINDOW)
#define WINDOW_2 (WINDOW_1 | IONIC_MR_INVALIDATES)
#define FAST_REGION (IONIC_MR_OWN_TAG | IONIC_MR_INVALIDATES)
#define SPEC (IONIC_QP_SQ_SPEC | IONIC_QP_RQ_SPEC)

/* Where there are two pipes, these are on different ones. Both regions allow everything. */
static struct toy_qp alice, bob;
static u8 *here, *there;
static u32 here_key, there_key;

static void reconnect(void)
{
	toy_connect(&alice, &bob);
	toy_connect(&bob, &alice);
}

static void start(const char *model, u32 page, u32 flags)
{
	toy_start(model);
	toy_qp_create(&alice, 2, IONIC_QP_RC, page, flags);
	toy_qp_create(&bob, 8, IONIC_QP_RC, page, flags);
	reconnect();
	here = toy_alloc(SIZE);
	there = toy_alloc(SIZE);
	random_fill(here, SIZE);
	random_fill(there, SIZE);
	here_key = toy_mr(here, SIZE, ALL_RIGHTS);
	there_key = toy_mr(there, SIZE, ALL_RIGHTS);
}

static struct ionic_wqe *remote_wqe(enum ionic_v1_opcode opcode, u16 flags, u64 address, u32 key)
{
	struct ionic_wqe *wqe = toy_wqe(&alice.sq, opcode, flags);

	wqe->transfer.remote.address = htobe64(address);
	wqe->transfer.remote.key = htobe32(key);
	return wqe;
}

/* Whether Alice can write eight bytes to Bob under this key. They must arrive @at. */
static bool reaches(u64 address, u32 key, const u8 *at)
{
	const struct ionic_cqe *cqe;

	random_fill(here, 8);
	toy_add_sge(remote_wqe(IONIC_V1_WRITE, SIGNALED, address, key), false, bus(here), 8,
		    here_key);
	toy_post(&alice.sq);
	cqe = toy_poll(&alice.cq);
	EXPECT(cqe);
	if (be32toh(cqe->owner) & IONIC_CQE_ERROR) {
		EXPECT_EQ(be32toh(cqe->status_length), IONIC_CQE_REMOTE_ACCESS);
		EXPECT(memcmp(at, here, 8));
		reconnect();
		return false;
	}
	EXPECT(!memcmp(at, here, 8));
	toy_post(&alice.cq);
	return true;
}

/* Whether the local request that Bob has written succeeds. */
static bool bob_may(void)
{
	const struct ionic_cqe *cqe;

	toy_post(&bob.sq);
	cqe = toy_poll(&bob.cq);
	EXPECT(cqe && be32_get(cqe->owner, IONIC_CQE_TYPE) == IONIC_CQE_LOCAL);
	toy_post(&bob.cq);
	if (!(be32toh(cqe->owner) & IONIC_CQE_ERROR))
		return true;
	EXPECT_EQ(be32toh(cqe->status_length), IONIC_CQE_MEMORY_MANAGEMENT);
	reconnect();
	return false;
}

static bool bob_binds(u32 key, u16 flags, u32 region, u64 offset, u64 len)
{
	struct ionic_wqe *wqe = toy_wqe(&bob.sq, IONIC_V1_BIND, 0);

	wqe->key = htobe32(key);
	wqe->new_tag = key;
	wqe->bind = (struct ionic_wqe_bind){ .address = htobe64(bus(there) + offset),
					     .length = htobe64(len),
					     .region = htobe32(region),
					     .flags = htobe16(flags | IONIC_MR_REMOTE_WRITE) };
	return bob_may();
}

static bool bob_invalidates(u32 key)
{
	toy_wqe(&bob.sq, IONIC_V1_INVALIDATE, 0)->key = htobe32(key);
	return bob_may();
}

static void scatter_and_gather(const char *model)
{
	u32 pages = SIZE / PAGE, skip = random_below(PAGE), len = 0, count = random_below(9);
	u16 table = count <= IONIC_PLAIN_SGES ? 0 :
		    one_in(2)		      ? IONIC_WQE_LENGTHS32 :
						IONIC_WQE_LENGTHS16;
	struct ionic_admin_create_mr mr;
	u64 iova = BIT_ULL(40) + skip;
	struct ionic_wqe *wqe;
	u8 sent[SIZE];
	__le64 *list;

	/* Bob's pages are in the opposite order. The device must keep its own copy of the list. */
	start(model, PROGRAM, SPEC);
	list = toy_alloc(PAGE);
	for (u32 i = 0; i < pages; i++)
		list[i] = htole64(bus(there) + (pages - 1 - i) * PAGE);
	mr = toy_mr_command(list, SIZE - skip, ALL_RIGHTS);
	mr.iova = htole64(iova);
	mr.pages.count = htole32(pages);
	mr.page_shift = 12;
	EXPECT(!TOY_ADMIN(CREATE_MR, mr));
	memset(list, 0xff, PAGE);

	wqe = remote_wqe(IONIC_V1_WRITE, SIGNALED | table, iova, le32toh(mr.key));
	for (u32 i = 0; i < count; i++) {
		u32 part = one_in(4) ? 0 : random_below(3000), from = random_below(SIZE - part);

		toy_add_sge(wqe, false, bus(here) + from, part, here_key);
		memcpy(sent + len, here + from, part);
		len += part;
	}
	toy_post(&alice.sq);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	for (u32 i = skip; i < skip + len; i++)
		EXPECT_EQ(there[(pages - 1 - i / PAGE) * PAGE + i % PAGE], sent[i - skip]);

	toy_add_sge(remote_wqe(IONIC_V1_READ, SIGNALED, iova, le32toh(mr.key)), false, bus(here),
		    len, here_key);
	toy_post(&alice.sq);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	EXPECT(!memcmp(here, sent, len));
	expect_violation(NULL);
}

static void fetch_and_add(const char *model)
{
	u64 before, add = random_u64();
	struct ionic_wqe *wqe;

	start(model, PROGRAM, 0);
	before = *(u64 *)there;
	wqe = remote_wqe(IONIC_V1_FETCH_ADD, SIGNALED, bus(there), there_key);
	wqe->sge_count = 1;
	wqe->atomic.swap_add = htobe64(add);
	if (toy.identity.version < 2) {
		wqe->atomic.local.v1.sge =
			(struct ionic_sge){ htobe64(bus(here)), htobe32(8), htobe32(here_key) };
	} else {
		wqe->atomic.local.v2.address = htobe64(bus(here));
		wqe->atomic.local.v2.key = htobe32(here_key);
	}
	toy_post(&alice.sq);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	EXPECT_EQ(*(u64 *)here, before);
	EXPECT_EQ(*(u64 *)there, before + add);
	expect_violation(NULL);
}

static void ionic_moves_data(void)
{
	scatter_and_gather("ionic");
	fetch_and_add("ionic");
}

static void ionic_v1_moves_data(void)
{
	scatter_and_gather("ionic-v1");
	fetch_and_add("ionic-v1");
}

static void ionic_registers_4_gib(void)
{
	u32 pages = BIT(20), made = 0;
	struct ionic_admin_create_mr mr;
	__le64 *list;

	start("ionic", PROGRAM, 0);
	list = toy_alloc(pages * sizeof(*list));
	for (u32 i = 0; i < pages; i++)
		list[i] = htole64(bus(there) + (i == pages - 1) * PAGE);

	/* Running out of room is an error, and what is destroyed makes room again. */
	do {
		mr = toy_mr_command(list, BIT_ULL(32), ALL_RIGHTS);
		mr.iova = 0;
		mr.pages.count = htole32(pages);
		mr.page_shift = 12;
	} while (!TOY_ADMIN(CREATE_MR, mr) && ++made);
	EXPECT_EQ(made, le32toh(toy.identity.page_table_entries) / pages);
	EXPECT(!toy_destroy(IONIC_ADMIN_DESTROY_MR, le32toh(mr.key) - 0x101));
	EXPECT(!TOY_ADMIN(CREATE_MR, mr));

	EXPECT(reaches(BIT_ULL(32) - 8, le32toh(mr.key), there + 2 * PAGE - 8));
	EXPECT(!reaches(BIT_ULL(32) - 7, le32toh(mr.key), there + 2 * PAGE - 7));
	expect_violation(NULL);
}

static void ionic_keys_give_only_their_rights(void)
{
	struct ionic_admin_create_mr foreign;

	start("ionic", PROGRAM, 0);
	foreign = toy_mr_command(there, SIZE, ALL_RIGHTS);
	foreign.pd = htole32(TOY_PD + 1);
	EXPECT(!TOY_ADMIN(CREATE_MR, foreign));

	EXPECT(reaches(bus(there), there_key, there));
	EXPECT(!reaches(bus(there), there_key ^ 1, there));
	toy_expect_event(1, IONIC_EQE_QP, IONIC_EVENT_BAD_ACCESS, bob.sq.number);
	EXPECT(!reaches(bus(there) - 1, there_key, there - 1));
	EXPECT(!reaches(bus(there), le32toh(foreign.key), there));
	EXPECT(!reaches(bus(there), toy_mr(there, SIZE, ALL_RIGHTS & ~IONIC_MR_REMOTE_WRITE),
			there));
	EXPECT(reaches(16, toy_mr(there, SIZE, IONIC_MR_RIGHTS), there + 16));
	EXPECT(!reaches(bus(there), IONIC_DMA_KEY, there));
	EXPECT(!bob_invalidates(there_key));

	here_key = IONIC_DMA_KEY;
	toy_add_sge(toy_wqe(&alice.sq, IONIC_V1_SEND, 0), false, bus(here), 1, here_key);
	toy_post(&alice.sq);
	toy_expect(&alice, IONIC_CQE_LOCAL, IONIC_CQE_LOCAL_PROTECTION);
	expect_violation(NULL);

	for (int remote = 0; remote < 2; remote++) {
		start("ionic", KERNEL, IONIC_QP_PRIVILEGED | remote * IONIC_QP_REMOTE_DMA_KEY);
		here_key = IONIC_DMA_KEY;
		EXPECT(reaches(bus(there), there_key, there));
		EXPECT_EQ(reaches(bus(there), IONIC_DMA_KEY, there), remote);
		expect_violation(NULL);
	}
}

static void ionic_windows_of_type_1(void)
{
	u32 key;

	start("ionic", PROGRAM, 0);
	key = toy_mr(NULL, 0, WINDOW_1);
	EXPECT(!reaches(0, key, there));
	EXPECT(!bob_binds(key, WINDOW_2, there_key, 8, 8));
	EXPECT(!bob_binds(key, WINDOW_1 | IONIC_MR_ZERO_BASED, there_key, 8, 8));
	EXPECT(!bob_binds(key, WINDOW_1, there_key, SIZE - 7, 8));
	EXPECT(!bob_binds(key, WINDOW_1, there_key ^ 1, 8, 8));
	EXPECT(!bob_binds(key, WINDOW_1, toy_mr(there, SIZE, IONIC_MR_LOCAL_WRITE), 8, 8));
	EXPECT(!bob_binds(key, WINDOW_1, toy_mr(there, SIZE, IONIC_MR_BIND), 8, 8));
	EXPECT(!bob_binds(here_key, WINDOW_1, there_key, 8, 8));

	EXPECT(bob_binds(key + 1, WINDOW_1, there_key, 8, 8));
	EXPECT(reaches(bus(there) + 8, key + 1, there + 8));
	EXPECT(!reaches(bus(there) + 9, key + 1, there + 9));
	EXPECT(!reaches(bus(there) + 8, key, there + 8));
	EXPECT(!bob_invalidates(key + 1));
	EXPECT_EQ(toy_destroy(IONIC_ADMIN_DESTROY_MR, there_key), IONIC_ADMIN_BAD_STATE);

	/* A window is no local key. */
	toy_add_sge(toy_wqe(&bob.sq, IONIC_V1_SEND, 0), false, bus(there) + 8, 8, key + 1);
	toy_post(&bob.sq);
	toy_expect(&bob, IONIC_CQE_LOCAL, IONIC_CQE_LOCAL_PROTECTION);
	reconnect();

	EXPECT(bob_binds(key + 1, WINDOW_1, 0, 0, 0));
	EXPECT(!reaches(bus(there) + 8, key + 1, there + 8));
	EXPECT(!toy_destroy(IONIC_ADMIN_DESTROY_MR, there_key));
	expect_violation(NULL);
}

static void alice_invalidates(u32 key)
{
	toy_receive(&bob, there, 0, there_key);
	toy_wqe(&alice.sq, IONIC_V1_SEND_INV, SIGNALED)->key = htobe32(key);
	toy_post(&alice.sq);
}

static void ionic_windows_of_type_2(void)
{
	const struct ionic_cqe *cqe;
	u32 key;

	start("ionic", PROGRAM, 0);
	key = toy_mr(NULL, 0, WINDOW_2);
	EXPECT(!bob_binds(key, WINDOW_2, there_key, 8, 0));
	EXPECT(bob_binds(key, WINDOW_2 | IONIC_MR_ZERO_BASED, there_key, 64, 8));
	EXPECT(reaches(0, key, there + 64));
	EXPECT(!bob_binds(key + 1, WINDOW_2, there_key, 0, 8));
	EXPECT(!bob_invalidates(key + 1));

	alice_invalidates(key);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	cqe = toy_expect(&bob, IONIC_CQE_RECEIVE, IONIC_CQE_OK);
	EXPECT_EQ(be32_get(cqe->receive.source, IONIC_CQE_KIND), IONIC_RECEIVED_SEND_INV);
	EXPECT_EQ(be32toh(cqe->receive.immediate), key);
	EXPECT(!reaches(0, key, there + 64));

	/* It belongs to the QP that bound it, and not to a later one with that number. */
	EXPECT(bob_binds(key, WINDOW_2, there_key, 0, 8));
	EXPECT(!toy_destroy(IONIC_ADMIN_DESTROY_QP, bob.sq.number));
	EXPECT(!TOY_ADMIN(CREATE_QP, bob.create));
	reconnect();
	EXPECT(!reaches(bus(there), key, there));
	alice_invalidates(key);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_REMOTE_ACCESS);
	toy_expect(&bob, IONIC_CQE_RECEIVE, IONIC_CQE_LOCAL_ACCESS);
	expect_violation(NULL);
}

static bool bob_registers(u32 key)
{
	struct ionic_wqe *wqe = toy_wqe(&bob.sq, IONIC_V1_REGISTER, 0);
	__le64 *list = toy_alloc(PAGE);

	list[0] = htole64(bus(there) + 3 * PAGE);
	list[1] = htole64(bus(there));
	wqe->key = htobe32(key);
	wqe->new_tag = key;
	wqe->reg = (struct ionic_wqe_register){
		.iova = htobe64(0x7100),
		.length = htobe64(PAGE),
		.offset = htobe64(0x100),
		.pages = htobe64(bus(list)),
		.page_count = htobe32(2),
		.rights = htobe16(IONIC_MR_LOCAL_WRITE | IONIC_MR_REMOTE_WRITE),
		.page_shift = 12,
	};
	return bob_may();
}

static void ionic_fast_registration(void)
{
	u32 key;

	start("ionic", PROGRAM, 0);
	EXPECT(!bob_registers(toy_mr(NULL, 0, FAST_REGION)));
	expect_violation(NULL);

	start("ionic", KERNEL, IONIC_QP_PRIVILEGED);
	key = toy_mr(NULL, 0, FAST_REGION);
	EXPECT(!bob_registers(there_key));
	EXPECT(!bob_registers(toy_mr(NULL, 0, WINDOW_2)));
	EXPECT(bob_invalidates(key));
	EXPECT(bob_registers(key + 1));
	EXPECT(!bob_registers(key + 2));
	EXPECT(reaches(0x7100, key + 1, there + 3 * PAGE + 0x100));
	EXPECT(reaches(0x8008, key + 1, there + 8));
	EXPECT(bob_invalidates(key + 1));
	EXPECT(!reaches(0x8008, key + 1, there + 8));
	EXPECT(!toy_destroy(IONIC_ADMIN_DESTROY_MR, key));
	expect_violation(NULL);
}

static u16 index_in(const struct ionic_cqe *cqe)
{
	return le64toh(cqe->send.index_time);
}

static void ionic_counts_messages_and_indexes_local_requests(void)
{
	u32 window;

	start("ionic", PROGRAM, 0);
	window = toy_mr(NULL, 0, WINDOW_2);
	toy_wqe(&alice.sq, IONIC_V1_WRITE, 0);
	toy_wqe(&alice.sq, IONIC_V1_WRITE, 0);
	toy_post(&alice.sq);
	EXPECT(!toy_poll(&alice.cq));

	toy_wqe(&alice.sq, IONIC_V1_INVALIDATE, 0)->key = htobe32(window);
	toy_wqe(&alice.sq, IONIC_V1_WRITE, SIGNALED);
	toy_add_sge(remote_wqe(IONIC_V1_WRITE, 0, 0, here_key), false, bus(here), 1, here_key);
	toy_wqe(&alice.sq, IONIC_V1_WRITE, SIGNALED);
	toy_post(&alice.sq);
	EXPECT_EQ(be32toh(toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK)->send.msn), 2);
	EXPECT_EQ(index_in(toy_expect(&alice, IONIC_CQE_LOCAL, IONIC_CQE_OK)), 2);
	EXPECT_EQ(be32toh(toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK)->send.msn), 3);
	EXPECT_EQ(
		be32toh(toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_REMOTE_ACCESS)->send.msn),
		4);
	toy_expect(&alice, IONIC_CQE_LOCAL, IONIC_CQE_FLUSH);
	toy_expect(&alice, IONIC_CQE_RECEIVE, IONIC_CQE_FLUSH);

	toy_wqe(&alice.sq, IONIC_V1_WRITE, SIGNALED);
	toy_post(&alice.sq);
	EXPECT(!toy_poll(&alice.cq));
	EXPECT_EQ(toy_counter(&alice, "send_errors"), 1);
	EXPECT_EQ(toy_counter(&alice, "rx_access_errors"), 0);
	EXPECT_EQ(toy_counter(&bob, "rx_access_errors"), 1);
	EXPECT_EQ(toy_counter(&bob, "rx_packets"), 4);
	EXPECT_EQ(toy_counter(&bob, "tx_bytes"),
		  4 * (TOY_TEMPLATE_LEN + TP_BTH_LEN + 4 + TP_ICRC_LEN));
	EXPECT_EQ(toy_counter(NULL, "tx_packets"), 5 + 4);
	expect_violation(NULL);
}

static void ionic_lengths_must_agree(void)
{
	for (int mistake = 0; mistake < 4; mistake++) {
		struct ionic_wqe *wqe;

		start("ionic", PROGRAM, mistake == 0 ? 0 : SPEC);
		wqe = remote_wqe(IONIC_V1_WRITE, mistake == 1 ? 0 : IONIC_WQE_LENGTHS32, bus(there),
				 there_key);
		for (int i = 0; i < 3; i++)
			toy_add_sge(wqe, false, bus(here), 8, here_key);
		if (mistake == 2)
			wqe->transfer.payload.lengths32[2] = 0;
		if (mistake == 3)
			wqe->transfer.length = 0;
		toy_post(&alice.sq);
		toy_expect(&alice, IONIC_CQE_LOCAL, IONIC_CQE_LOCAL_OPERATION);
		expect_violation(NULL);
	}
}

static void alice_sends(u16 flags)
{
	toy_receive(&bob, there, 0, there_key);
	toy_wqe(&alice.sq, IONIC_V1_SEND, flags);
	toy_post(&alice.sq);
}

static void expect_bob_woken(bool woken)
{
	if (woken)
		toy_expect_event(3, IONIC_EQE_CQ, IONIC_EVENT_COMPLETION, bob.cq.number);
	EXPECT(!toy_event(3));
}

static void ionic_cq_goes_by_its_doorbells(void)
{
	start("ionic", PROGRAM, 0);
	toy_doorbell(&bob.cq, IONIC_DB_RING_ARM_SOLICITED, 1);
	alice_sends(0);
	expect_bob_woken(false);
	alice_sends(IONIC_WQE_SOLICITED);
	expect_bob_woken(true);

	/* The same count again arms nothing. A new one finds the entries not yet given back. */
	toy_doorbell(&bob.cq, IONIC_DB_RING_ARM_SOLICITED, 1);
	expect_bob_woken(false);
	toy_doorbell(&bob.cq, IONIC_DB_RING_ARM, 1);
	expect_bob_woken(true);
	toy_doorbell(&bob.cq, IONIC_DB_RING_INDEX, 2);
	toy_doorbell(&bob.cq, IONIC_DB_RING_ARM, 2);
	expect_bob_woken(false);

	for (u32 i = 0; i < BIT(TOY_DEPTH_SHIFT) - 1; i++) {
		alice_sends(0);
		expect_bob_woken(!i);
	}
	EXPECT(!toy_event(1));
	alice_sends(0);
	toy_expect_event(1, IONIC_EQE_CQ, IONIC_EVENT_CQ_ERROR, bob.cq.number);
	toy_expect_event(1, IONIC_EQE_QP, IONIC_EVENT_QP_FATAL, bob.sq.number);
	EXPECT_EQ(toy_counter(NULL, "cq_errors"), 1);
	expect_violation(NULL);
}

static void ionic_reports_established_and_drained(void)
{
	start("ionic", PROGRAM, 0);
	EXPECT(!toy_modify(&bob, IONIC_QP_RESET, MASK_STATE, 0));
	EXPECT_EQ(toy_modify(&bob, IONIC_QP_RTS, MASK_RTS, 0), IONIC_ADMIN_BAD_STATE);
	EXPECT(!toy_modify(&bob, IONIC_QP_INIT, MASK_INIT, 0));
	EXPECT(!toy_modify(&bob, IONIC_QP_RTR, MASK_RTR, alice.sq.number));
	toy_wqe(&alice.sq, IONIC_V1_SEND, SIGNALED);
	toy_post(&alice.sq);
	toy_expect_event(1, IONIC_EQE_QP, IONIC_EVENT_ESTABLISHED, bob.sq.number);

	/* The send waits for a receive, and the one after it for RTS. */
	EXPECT(!toy_modify(&alice, IONIC_QP_SQD, MASK_STATE | MASK_NOTIFY, 0));
	EXPECT_EQ(toy_modify(&alice, IONIC_QP_RTS, MASK_STATE, 0), IONIC_ADMIN_BAD_STATE);
	EXPECT(!toy_event(0));
	alice_sends(SIGNALED);
	toy_receive(&bob, there, 0, there_key);
	toy_expect_event(0, IONIC_EQE_QP, IONIC_EVENT_SQ_DRAINED, alice.sq.number);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	EXPECT(!toy_poll(&alice.cq));
	EXPECT(!toy_modify(&alice, IONIC_QP_RTS, MASK_STATE, 0));
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	expect_violation(NULL);
}

static void send_datagram(struct toy_qp *qp, u32 ah, u32 qkey)
{
	struct ionic_wqe *wqe = toy_wqe(&qp->sq, IONIC_V1_SEND, IONIC_WQE_INLINE);

	wqe->transfer.datagram.ah = htobe32(ah);
	wqe->transfer.datagram.qpn = htobe32(qp->sq.number);
	wqe->transfer.datagram.qkey = htobe32(qkey);
	wqe->transfer.length = htobe32(5);
	memcpy(wqe->transfer.payload.bytes, "hello", 5);
	toy_post(&qp->sq);
}

static void ionic_datagrams_need_their_own_handle(void)
{
	struct ionic_admin_create_ah own, foreign;
	const struct ionic_cqe *cqe;
	struct toy_qp qp;

	start("ionic", PROGRAM, 0);
	own = toy_ah_command(20);
	foreign = toy_ah_command(21);
	foreign.pd = htole32(TOY_PD + 1);
	EXPECT(!TOY_ADMIN(CREATE_AH, own) && !TOY_ADMIN(CREATE_AH, foreign));
	toy_qp_create(&qp, 3, IONIC_QP_UD, PROGRAM, 0);
	EXPECT(!toy_modify(&qp, IONIC_QP_INIT, MASK_UD_INIT, TOY_QKEY));
	EXPECT(!toy_modify(&qp, IONIC_QP_RTR, MASK_STATE, 0));
	EXPECT(!toy_modify(&qp, IONIC_QP_RTS, MASK_UD_RTS, 0));
	toy_receive(&qp, there, PAGE, there_key);

	/* Another domain's, none at all, and an RC QP's. Each error stops the send queue only. */
	for (int i = 0; i < 3; i++) {
		send_datagram(&qp, i < 2 ? 21U + i : alice.sq.number, TOY_QKEY);
		toy_expect(&qp, IONIC_CQE_LOCAL, IONIC_CQE_LOCAL_OPERATION);
		send_datagram(&qp, 20, TOY_QKEY);
		EXPECT(!toy_modify(&qp, IONIC_QP_RTS, MASK_STATE, 0));
	}
	send_datagram(&qp, 20, TOY_QKEY + 1);
	toy_expect(&qp, IONIC_CQE_LOCAL, IONIC_CQE_OK);
	EXPECT_EQ(toy_counter(&qp, "rx_bad_qkeys"), 1);

	send_datagram(&qp, 20, TOY_QKEY);
	EXPECT_EQ(index_in(toy_expect(&qp, IONIC_CQE_LOCAL, IONIC_CQE_OK)), 7);
	cqe = toy_expect(&qp, IONIC_CQE_RECEIVE, IONIC_CQE_OK);
	EXPECT_EQ(be32toh(cqe->status_length), TP_GRH_LEN + 5);
	EXPECT_EQ(be32toh(cqe->receive.source), IONIC_CQE_IPV4 | qp.sq.number);
	EXPECT(!memcmp(there + TP_GRH_LEN - 4, "\xc0\x00\x02\x01hello", 9));
	expect_violation(NULL);
}

static void ionic_doorbell_page_rings_only_its_own(void)
{
	struct toy_ring stolen;

	start("ionic", PROGRAM, 0);
	toy_wqe(&alice.sq, IONIC_V1_WRITE, SIGNALED);
	stolen = alice.sq;
	stolen.doorbell_page++;
	toy_post(&stolen);
	EXPECT(!toy_poll(&alice.cq));

	stolen = toy.admin;
	stolen.doorbell_page = PROGRAM;
	stolen.position++;
	toy_post(&stolen);
	EXPECT_EQ(toy_counter(NULL, "ignored_doorbells"), 2);

	toy_post(&alice.sq);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	expect_violation(NULL);
}

/* Copies the first slot, which rings for @qpn. The toy's offsets equal its bus addresses. */
static void copy_to_cmb(const struct toy_ring *queue, enum ionic_cmb_view view, u32 qpn)
{
	u32 size = BIT(queue->stride_shift);
	__le64 doorbell =
		htole64(FIELD_PREP(IONIC_DB_QTYPE, queue->qtype) | FIELD_PREP(IONIC_DB_QID, qpn) |
			IONIC_EXPRESS_SET_INDEX | IONIC_EXPRESS_SCHEDULE | 1);

	memcpy(queue->memory + size - sizeof(doorbell), &doorbell, sizeof(doorbell));
	for (u32 at = 0; at < size; at += sizeof(__be32))
		mmio_write(IONIC_BAR_CMB, view * RDMA_CMB_SIZE + bus(queue->memory) + at,
			   *(__be32 *)(queue->memory + at));
	toy_wait_idle();
}

static void ionic_express_slot_rings_only_for_itself(void)
{
	start("ionic", PROGRAM, IONIC_QP_SQ_CMB | IONIC_QP_RQ_CMB);
	toy_add_sge(toy_wqe(&bob.rq, 0, 0), true, bus(there), 100, there_key);
	copy_to_cmb(&bob.rq, IONIC_CMB_PLAIN, bob.sq.number);
	memset(bob.rq.memory, 0, PAGE);
	toy_post(&bob.rq);

	toy_add_sge(toy_wqe(&alice.sq, IONIC_V1_SEND, SIGNALED), false, bus(here), 100, here_key);
	copy_to_cmb(&alice.sq, IONIC_CMB_PLAIN, alice.sq.number);
	copy_to_cmb(&alice.sq, IONIC_CMB_EXPRESS_128, alice.sq.number);
	copy_to_cmb(&alice.sq, IONIC_CMB_EXPRESS_256, bob.sq.number);
	EXPECT_EQ(toy_counter(NULL, "tx_packets"), 0);

	copy_to_cmb(&alice.sq, IONIC_CMB_EXPRESS_256, alice.sq.number);
	toy_expect(&alice, IONIC_CQE_MESSAGES, IONIC_CQE_OK);
	toy_expect(&bob, IONIC_CQE_RECEIVE, IONIC_CQE_OK);
	EXPECT(!memcmp(here, there, 100));
	EXPECT_EQ(toy_counter(NULL, "express_doorbells"), 1);
	expect_violation(NULL);
}

static void ionic_records_commands_by_name(void)
{
	static const char *const expected[] = {
		"\"command\":\"CREATE_QP\"",
		"\"qpn\":8,\"type\":0,\"pd\":3,\"rights\":0,\"sq_spec\":1,\"rq_spec\":0,",
		"\"rq.cqn\":264,\"rq.shape.depth_shift\":4,\"rq.shape.stride_shift\":8,",
		"\"mask\":1216897,\"from_state\":0,\"to_state\":2,\"rights\":7,",
		"\"header.ipv4.ttl\":64,",
		"\"header.udp.dest\":4791,",
	};
	static char text[64 * 1024];
	int fd = memfd_create("record", 0);

	snprintf(text, sizeof(text), "/proc/self/fd/%d", fd);
	record_open(text);
	start("ionic", PROGRAM, IONIC_QP_SQ_SPEC);
	EXPECT(read(fd, text, sizeof(text) - 1) > 0);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		EXPECT(strstr(text, expected[i]));

	/* No bit that the toy driver sets is left without a name. */
	EXPECT(!strstr(text, "\"0x"));
}

/* Requests that would work, with a few bytes changed, and doorbells of any kind. */
static void ionic_program_cannot_cause_a_violation(void)
{
	u8 *outside;

	start("ionic", PROGRAM, SPEC);
	toy_mr(NULL, 0, one_in(2) ? WINDOW_1 : WINDOW_2);
	outside = toy_alloc(PAGE);
	for_each_step(i, 100) {
		struct toy_ring *rings[] = { &alice.sq, &bob.rq, &alice.cq, &bob.cq };
		struct ionic_wqe *wqes[] = {
			remote_wqe(random_below(IONIC_V1_OPCODES), 0, bus(there), there_key),
			toy_wqe(&bob.rq, 0, 0),
		};

		for (int receive = 0; receive < 2; receive++) {
			wqes[receive]->key = receive ? 0 : htobe32(toy.next_key);
			toy_add_sge(wqes[receive], receive, bus(there) + SIZE - 8, 8, there_key);
			random_corrupt(wqes[receive], sizeof(**wqes));
		}
		if (one_in(40))
			toy_doorbell(rings[random_below(4)], random_below(4), random_below(20));
		toy_post(&bob.rq);
		toy_post(&alice.sq);
		reconnect();
	}
	EXPECT(all_zero(outside, PAGE));
	expect_violation(NULL);
}

static void ignore_frame(struct bridge_port *port, const u8 *frame, u32 len)
{
}

static void ionic_takes_any_packet(void)
{
	static struct bridge_port wire = { .output = ignore_frame };
	struct roce_path path;
	u8 *outside;

	if (!wire.bridge)
		bridge_join("rdma", &wire);
	start("ionic", PROGRAM, SPEC);
	outside = toy_alloc(PAGE);
	host_enable_port();
	EXPECT(roce_path_init(&path, machine.ram + le64toh(toy_ah_command(0).template),
			      TOY_TEMPLATE_LEN));
	/* The bridge would otherwise learn that the adapter has moved. */
	path.headers[2 * ETH_ALEN - 1]++;
	toy_receive(&bob, there, SIZE, there_key);

	for_each_step(i, 20) {
		struct packet *packet =
			noisy_packet(bob.sq.number, bus(there) + SIZE - 64, there_key);

		roce_encapsulate(packet, &path);
		if (one_in(4))
			random_corrupt(packet->data + 2 * ETH_ALEN, TOY_TEMPLATE_LEN);
		bridge_input(&wire, packet->data,
			     one_in(8) ? random_below(packet->len) : packet->len);
		free(packet);
		toy_wait_idle();
	}
	EXPECT(all_zero(outside, PAGE));
	expect_violation(NULL);
}

static const struct unit_test tests[] = {
	TEST(ionic_moves_data, 15),
	TEST(ionic_v1_moves_data, 15),
	TEST(ionic_registers_4_gib, 1),
	TEST(ionic_keys_give_only_their_rights, 1),
	TEST(ionic_windows_of_type_1, 1),
	TEST(ionic_windows_of_type_2, 1),
	TEST(ionic_fast_registration, 1),
	TEST(ionic_counts_messages_and_indexes_local_requests, 1),
	TEST(ionic_lengths_must_agree, 1),
	TEST(ionic_cq_goes_by_its_doorbells, 1),
	TEST(ionic_reports_established_and_drained, 1),
	TEST(ionic_datagrams_need_their_own_handle, 1),
	TEST(ionic_doorbell_page_rings_only_its_own, 1),
	TEST(ionic_express_slot_rings_only_for_itself, 1),
	TEST(ionic_records_commands_by_name, 1),
	FUZZ_TEST(ionic_program_cannot_cause_a_violation, 10),
	FUZZ_TEST(ionic_takes_any_packet, 100),
	{},
};
TEST_SUITE(tests);
