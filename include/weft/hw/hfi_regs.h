/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * QLogic TrueScale IBA7322: PCI identity and the registers in its one BAR.
 * Registers are 64 bits wide and little-endian. Ports count from 0 here.
 */
#ifndef WEFT_HW_HFI_REGS_H
#define WEFT_HW_HFI_REGS_H

#include <linux/bits.h>

#define HFI_PCI_VENDOR			0x1077
#define HFI_PCI_DEVICE			0x7322

#define HFI_BAR				0
#define HFI_BAR_SIZE			0x400000

#define HFI_MAX_PORTS			2
#define HFI_MAX_CONTEXTS		18
#define HFI_MAX_VLS			8
/* The narrowest addresses, those of header queues and of the availability words. */
#define HFI_DMA_BITS			40

#define HFI_REG_REVISION		0x0
#define HFI_REVISION_BOARD		GENMASK_ULL(39, 32)
#define HFI_REVISION_SOFTWARE		GENMASK_ULL(31, 24)
#define HFI_REVISION_MINOR		GENMASK_ULL(7, 0)
#define HFI_SOFTWARE_VERSION		2

enum hfi_board {
	HFI_BOARD_QLE7340		= 1,
	HFI_BOARD_QLE7342		= 2,
	HFI_BOARD_QMI7342		= 3,
	HFI_BOARD_QMH7342_EARLY		= 4,
	HFI_BOARD_QME7342		= 5,
	HFI_BOARD_QMH7342		= 6,
	HFI_BOARD_QME7362		= 8,
	HFI_BOARD_QMH7360		= 9,
};

#define HFI_REG_CONTROL			0x8
#define HFI_CONTROL_SDMA_PRIORITY	BIT_ULL(4)
#define HFI_CONTROL_FREEZE		BIT_ULL(1)
#define HFI_CONTROL_RESET		BIT_ULL(0)	/* PCI configuration is lost too */

/*
 * The chip cannot take two writes in a row to a send control register, a link
 * control register or the transmit table. A write here separates them.
 */
#define HFI_REG_SCRATCH			0x20

/* Any write to a clear register, even of 0, raises INTx again for what is still pending. */
#define HFI_REG_INT_MASK		0x68
#define HFI_REG_INT_STATUS		0x70
#define HFI_REG_INT_CLEAR		0x78
#define HFI_INT_SDMA(port)		BIT_ULL(62 + (port))	/* for HFI_SDMA_INTERRUPT */
#define HFI_INT_SDMA_IDLE(port)		BIT_ULL(58 + (port))
#define HFI_INT_SDMA_CLEANED(port)	BIT_ULL(56 + (port))
#define HFI_INT_URGENT(context)		BIT_ULL(32 + (context))
#define HFI_INT_URGENT_ALL		GENMASK_ULL(49, 32)
#define HFI_INT_PORT_ERROR(port)	BIT_ULL(30 + (port))
#define HFI_INT_ERROR			BIT_ULL(29)
#define HFI_INT_GPIO			BIT_ULL(28)
#define HFI_INT_PIO_AVAIL		BIT_ULL(23)
#define HFI_INT_RECEIVE(context)	BIT_ULL(context)
#define HFI_INT_RECEIVE_ALL		GENMASK_ULL(17, 0)

/* The MSI-X vector of each bit of the interrupt status. */
#define HFI_REG_INT_REDIRECT(n)		(0x540 + 8 * (n))
#define HFI_REDIRECT_REGS		6
#define HFI_REDIRECTS_PER_REG		12
#define HFI_REDIRECT_BITS		5
/* A vector that has fired is silent until one of its sources, or its bit here, is cleared. */
#define HFI_REG_INT_GRANTED		0x570	/* write 1 to clear */
#define HFI_REG_VECTOR_CLEAR		0x578	/* likewise, but does not signal again */

#define HFI_REG_ERR_MASK		0x80
#define HFI_REG_ERR_STATUS		0x88
#define HFI_REG_ERR_CLEAR		0x90
#define HFI_ERR_RESET			BIT_ULL(63)
#define HFI_ERR_HARDWARE		BIT_ULL(62)
#define HFI_ERR_BAD_ADDRESS		BIT_ULL(61)
#define HFI_ERR_SDMA_VL15		BIT_ULL(56)
#define HFI_ERR_VL15_MISUSE		BIT_ULL(55)
#define HFI_ERR_VL_MISMATCH		BIT_ULL(36)
#define HFI_ERR_ARMLAUNCH		BIT_ULL(35)
#define HFI_ERR_TRIGGER			BIT_ULL(27)
#define HFI_ERR_SDMA_WRONG_PORT		BIT_ULL(26)
#define HFI_ERR_HEADERS_FULL		BIT_ULL(13)
#define HFI_ERR_EAGER_FULL		BIT_ULL(12)

#define HFI_REG_HWERR_MASK		0x98
#define HFI_REG_HWERR_STATUS		0xa0
#define HFI_REG_HWERR_CLEAR		0xa8
#define HFI_HWERR_SERDES_CLOCK(port)	BIT_ULL(62 + (port))
#define HFI_HWERR_PCIE_CLOCK		BIT_ULL(55)
#define HFI_HWERR_SELF_TEST		BIT_ULL(54)
#define HFI_HWERR_TEMPERATURE		BIT_ULL(53)
#define HFI_HWERR_MEMORY		BIT_ULL(48)
#define HFI_HWERR_PCIE_PARITY		GENMASK_ULL(34, 31)
#define HFI_HWERR_PCIE_TIMEOUT		BIT_ULL(30)
#define HFI_HWERR_PCIE_POISONED		BIT_ULL(29)
#define HFI_HWERR_SDMA_READ(port)	BIT_ULL(27 + (port))
#define HFI_HWERR_LINK_PARITY		GENMASK_ULL(15, 13)
#define HFI_HWERR_NO_END_OF_PACKET	BIT_ULL(12)	/* a PCS reset can cause it */
#define HFI_HWERR_ANALYSER		BIT_ULL(11)

#define HFI_REG_DIAG_CONTROL		0xb0

#define HFI_REG_EXT_STATUS		0xc0
#define HFI_EXT_PINS			GENMASK_ULL(63, 48)
#define HFI_EXT_SELF_TEST_OFF		BIT_ULL(15)
#define HFI_EXT_SELF_TEST_DONE		BIT_ULL(14)
#define HFI_REG_EXT_CONTROL		0xc8
#define HFI_EXT_OUTPUT_ENABLE		GENMASK_ULL(63, 48)
#define HFI_EXT_INVERT			GENMASK_ULL(47, 32)	/* for HFI_REG_GPIO_STATUS only */
#define HFI_EXT_LED_GREEN(port)		BIT_ULL(1 + 2 * (port))
#define HFI_EXT_LED_YELLOW(port)	BIT_ULL(2 * (port))

#define HFI_REG_GPIO_OUT		0xe0
#define HFI_REG_GPIO_MASK		0xe8
#define HFI_REG_GPIO_STATUS		0xf0
#define HFI_REG_GPIO_CLEAR		0xf8
#define HFI_GPIO_SCL			BIT(0)
#define HFI_GPIO_SDA			BIT(1)
#define HFI_GPIO_QSFP_SELECT_N(port)	BIT(2 + 5 * (port))
#define HFI_GPIO_QSFP_PRESENT_N(port)	BIT(3 + 5 * (port))
#define HFI_GPIO_QSFP_RESET_N(port)	BIT(5 + 5 * (port))
#define HFI_GPIO_QSFP_LOW_POWER(port)	BIT(6 + 5 * (port))

#define HFI_REG_RCV_CONTROL		0x100
#define HFI_RCV_XRC_TYPE		GENMASK_ULL(46, 44)	/* the top bits of its opcodes */
#define HFI_RCV_FLOWS			BIT_ULL(43)
#define HFI_RCV_CONTEXT_CONFIG		GENMASK_ULL(42, 41)	/* 6, 10 or 18 contexts */
#define HFI_RCV_INTERRUPT(context)	BIT_ULL(20 + (context))

/* All contexts' header queues have one shape. */
#define HFI_REG_HEADER_SIZE		0x110	/* dwords after the BTH of a PSM packet */
#define HFI_REG_HEADER_COUNT		0x118
#define HFI_REG_HEADER_ENTRY_SIZE	0x120	/* dwords */
#define HFI_REG_HEADER_ADDR(context)	(0x280 + 8 * (context))
#define HFI_REG_HEADER_TAIL_ADDR(context)	(0x340 + 8 * (context))
#define HFI_REG_RCV_TIMEOUT(context)	(0xc00 + 8 * (context))

#define HFI_REG_SEND_CONTROL		0x1c0
#define HFI_SEND_DISARM			BIT_ULL(31)
#define HFI_SEND_AVAIL_PAD		BIT_ULL(29)	/* write 64 bytes, not 48 */
#define HFI_SEND_AVAIL_THRESHOLD	GENMASK_ULL(28, 24)	/* buffers freed for each update */
#define HFI_SEND_DISARM_BUFFER		GENMASK_ULL(23, 16)
#define HFI_SEND_SPECIAL_TRIGGER	BIT_ULL(4)
#define HFI_SEND_AVAIL_UPDATE		BIT_ULL(2)	/* off, then on, forces an update */
#define HFI_SEND_AVAIL_INTERRUPT	BIT_ULL(1)
#define HFI_REG_AVAIL_ADDR		0x1e0	/* a multiple of 64 */

/* Bitmaps of send buffers, HFI_PIO_BITMAP_REGS registers each. */
#define HFI_REG_PIO_ERROR(n)		(0x240 + 8 * (n))	/* write 1 to clear */
#define HFI_REG_PIO_CHECK(n)		(0x4c0 + 8 * (n))	/* check headers at all */
#define HFI_REG_PIO_NO_GRH(n)		(0x4e0 + 8 * (n))
#define HFI_REG_PIO_ALLOW_VERBS(n)	(0x500 + 8 * (n))	/* else only PSM packets */
#define HFI_PIO_BITMAP_REGS		3

/* The window on the SerDes, whose registers have 16 bits. */
#define HFI_REG_AHB_CONTROL		0x460
#define HFI_AHB_TARGET			GENMASK_ULL(2, 1)
#define HFI_AHB_TARGET_PORT(port)	(2 + (port))
#define HFI_AHB_ACQUIRE			BIT_ULL(0)
#define HFI_REG_AHB_TRANSACTION		0x468
#define HFI_AHB_DATA			GENMASK_ULL(63, 32)
#define HFI_AHB_READY			BIT_ULL(31)
#define HFI_AHB_WRITE			BIT_ULL(27)
#define HFI_AHB_CHANNEL			GENMASK_ULL(26, 23)
#define HFI_AHB_REGISTER		GENMASK_ULL(22, 17)

#define HFI_SERDES_LANES		4
#define HFI_SERDES_LANE(lane)		((lane) + (lane) / 2)	/* channel 2 is the PLL */
#define HFI_SERDES_COMMON		5
#define HFI_SERDES_CAL_CONTROL		4
#define HFI_SERDES_CAL_STATUS		25
#define HFI_SERDES_CAL_FAILED		BIT(10)
#define HFI_SERDES_CAL_DONE		BIT(9)

/* Each HFI_PORT_REG_* is an offset from here. */
#define HFI_PORT_BASE(port)		(0x1000 + 0x1000 * (port))

#define HFI_PORT_REG_ERR_MASK		0x80
#define HFI_PORT_REG_ERR_STATUS		0x88
#define HFI_PORT_REG_ERR_CLEAR		0x90
#define HFI_PERR_LINK_CHANGED		BIT_ULL(58)
#define HFI_PERR_SEND_HEADER		BIT_ULL(57)
#define HFI_PERR_VL15_MISUSE		BIT_ULL(54)
#define HFI_PERR_SDMA_HALTED		BIT_ULL(49)
#define HFI_PERR_SDMA_ALL		GENMASK_ULL(49, 39)
#define HFI_PERR_SEND_BUFFER_MISUSE	BIT_ULL(38)
#define HFI_PERR_SEND_BAD_VL		BIT_ULL(37)
#define HFI_PERR_SEND_PACKET_NUMBER	BIT_ULL(36)
#define HFI_PERR_SEND_DROPPED_DATA	BIT_ULL(34)
#define HFI_PERR_SEND_DROPPED_SMP	BIT_ULL(33)
#define HFI_PERR_SEND_LENGTH		BIT_ULL(32)	/* the PBC and LRH disagree */
#define HFI_PERR_SEND_UNDERRUN		BIT_ULL(31)
#define HFI_PERR_SEND_TOO_LONG		BIT_ULL(30)
#define HFI_PERR_SEND_TOO_SHORT		BIT_ULL(29)
#define HFI_PERR_RCV_ALL		GENMASK_ULL(17, 0)

#define HFI_PORT_REG_RCV_CONTROL	0x100
#define HFI_PRCV_QP_MAP			BIT_ULL(40)
#define HFI_PRCV_ENABLE			BIT_ULL(39)
#define HFI_PRCV_CONTEXT(context)	BIT_ULL(context)
#define HFI_PORT_REG_PSM_QP		0x108
/* The contexts for verbs packets, by bits 5:1 of the destination QP. */
#define HFI_PORT_REG_QP_MAP(n)		(0x110 + 8 * (n))
#define HFI_QP_MAP_ENTRIES		32
#define HFI_QP_MAPS_PER_REG		6
#define HFI_QP_MAP_BITS			5
#define HFI_PORT_REG_PKEYS		0x168	/* 16 bits each, besides the default */
#define HFI_PKEYS			4
#define HFI_PORT_REG_MULTICAST_CONTEXT	0x170
#define HFI_PORT_REG_LED_BLINK		0x178
#define HFI_LED_ON_TICKS		GENMASK_ULL(63, 32)
#define HFI_LED_OFF_TICKS		GENMASK_ULL(31, 0)

#define HFI_PORT_REG_SEND_CONTROL	0x1c0
#define HFI_PSEND_VL_ARBITER		BIT_ULL(15)
#define HFI_PSEND_DRAIN_RM_FIFO		BIT_ULL(14)
#define HFI_PSEND_DRAIN_LAUNCH_FIFO	BIT_ULL(13)
#define HFI_PSEND_SDMA_HALT		BIT_ULL(12)
#define HFI_PSEND_SDMA_ENABLE		BIT_ULL(11)
#define HFI_PSEND_SDMA_INTERRUPTS	BIT_ULL(9)
#define HFI_PSEND_SDMA_CLEANUP		BIT_ULL(8)
#define HFI_PSEND_ENABLE		BIT_ULL(3)
#define HFI_PSEND_BYPASS_LINK		BIT_ULL(1)	/* packets are discarded */
#define HFI_PSEND_ABORT			BIT_ULL(0)

#define HFI_PORT_REG_SDMA_IDLE_RELOAD	0x188	/* delay of the idle interrupt; 0: none */
#define HFI_PORT_REG_SDMA_PROGRESS	0x190	/* descriptors before that interrupt */
#define HFI_PORT_REG_SDMA_BASE		0x1f8
#define HFI_PORT_REG_SDMA_RING		0x200
#define HFI_SDMA_RING_CHECK		BIT_ULL(18)	/* its rising edge loads the generation */
#define HFI_PORT_REG_SDMA_TAIL		0x208
#define HFI_PORT_REG_SDMA_HEAD_ADDR	0x218
#define HFI_PORT_REG_SDMA_BUFFERS(n)	(0x220 + 8 * (n))	/* a bitmap of send buffers */
#define HFI_PORT_REG_SDMA_STATUS	0x238
#define HFI_SDMA_STATUS_HALTED		BIT_ULL(61)
#define HFI_PORT_REG_SDMA_PRIORITY	0x258

/* The symptom register names the checks that failed. */
#define HFI_PORT_REG_CHECK_SYMPTOM	0x260
#define HFI_PORT_REG_CHECK_CONTROL	0x4a8
#define HFI_CHECK_SIZE			BIT_ULL(0)
#define HFI_CHECK_RAW			BIT_ULL(1)
#define HFI_CHECK_SLID			BIT_ULL(2)
#define HFI_CHECK_QP			BIT_ULL(3)
#define HFI_CHECK_PKEY			BIT_ULL(4)
#define HFI_PORT_REG_SLID_MASK		0x4b0
#define HFI_PORT_REG_SLID		0x4b8

/* The ports share the receive buffer; each VL's part is given in blocks of 64 bytes. */
#define HFI_PORT_REG_CREDITS(vl)	(0x280 + 8 * (vl))
#define HFI_CREDITS_TOTAL		1024
#define HFI_CREDITS_VL15		9

#define HFI_PORT_REG_LINK_STATUS	0x540
#define HFI_LINK_QDR			BIT_ULL(29)
#define HFI_LINK_4X			BIT_ULL(9)
#define HFI_LINK_DDR			BIT_ULL(8)
#define HFI_LINK_STATE			GENMASK_ULL(7, 5)
#define HFI_LINK_TRAINING		GENMASK_ULL(4, 0)

enum hfi_link_state {
	HFI_STATE_DOWN			= 0,
	HFI_STATE_INIT			= 1,
	HFI_STATE_ARMED			= 2,
	HFI_STATE_ACTIVE		= 3,
	HFI_STATE_ACTIVE_DEFER		= 4,
};

enum hfi_training {
	HFI_TRAIN_DISABLED		= 0x00,
	HFI_TRAIN_UP			= 0x01,
	HFI_TRAIN_POLL_ACTIVE		= 0x02,
	HFI_TRAIN_POLL_QUIET		= 0x03,
	HFI_TRAIN_SLEEP_DELAY		= 0x04,
	HFI_TRAIN_SLEEP_QUIET		= 0x05,
	HFI_TRAIN_RECEIVER		= 0x09,
	HFI_TRAIN_WAIT_REMOTE		= 0x0a,
	HFI_TRAIN_RECOVER_RETRAIN	= 0x0c,
	HFI_TRAIN_REVERSE_LANES		= 0x0d,
	HFI_TRAIN_RECOVER_WAIT		= 0x0e,
	HFI_TRAIN_RECOVER_IDLE		= 0x0f,
	HFI_TRAIN_ENHANCED		= 0x10,
	HFI_TRAIN_TEST			= 0x11,
	HFI_TRAIN_WAIT_ENHANCED		= 0x13,
};

#define HFI_PORT_REG_LINK_STATUS_B	0x548
#define HFI_LINK_HEARTBEAT_FAULTS	GENMASK_ULL(36, 32)	/* write 1 to clear */

#define HFI_PORT_REG_LINK_A		0x560
#define HFI_LINK_A_DEFAULT_SLEEP	BIT_ULL(62)
#define HFI_LINK_A_ENABLE		BIT_ULL(61)
#define HFI_LINK_A_QUIET		BIT_ULL(60)	/* no interrupts for steps of training */
#define HFI_LINK_A_LAST_VL		GENMASK_ULL(50, 48)
#define HFI_LINK_A_OVERRUN_LIMIT	GENMASK_ULL(39, 36)
#define HFI_LINK_A_PHY_ERROR_LIMIT	GENMASK_ULL(35, 32)
#define HFI_LINK_A_MAX_DWORDS		GENMASK_ULL(31, 21)	/* of a packet, with its ICRC */
#define HFI_LINK_A_STATE_COMMAND	GENMASK_ULL(20, 19)
#define HFI_LINK_A_TRAIN_COMMAND	GENMASK_ULL(18, 16)
#define HFI_LINK_A_FLOW_WATERMARK	GENMASK_ULL(15, 8)	/* KiB */
#define HFI_LINK_A_FLOW_PERIOD		GENMASK_ULL(7, 0)	/* units of 128 ns */

enum hfi_state_command {
	HFI_GO_DOWN			= 1,
	HFI_GO_ARMED			= 2,
	HFI_GO_ACTIVE			= 3,
};

enum hfi_train_command {
	HFI_GO_DISABLED			= 1,
	HFI_GO_POLL			= 2,
	HFI_GO_SLEEP			= 3,
};

#define HFI_PORT_REG_LINK_B		0x568
#define HFI_LINK_B_LID_MASK		GENMASK_ULL(63, 48)	/* the bits that must match */
#define HFI_LINK_B_LID			GENMASK_ULL(47, 32)
#define HFI_LINK_B_HEARTBEAT		GENMASK_ULL(17, 16)
#define HFI_LINK_B_LANE_REVERSAL	BIT_ULL(8)
#define HFI_LINK_B_POLARITY		BIT_ULL(7)
#define HFI_LINK_B_WIDTH		GENMASK_ULL(6, 5)	/* 0: 1x, 1: 4x, 3: either */
#define HFI_LINK_B_SPEEDS		GENMASK_ULL(4, 2)	/* as in PortInfo */
#define HFI_LINK_B_FASTEST		BIT_ULL(1)	/* with more than one speed */
#define HFI_LINK_B_ENHANCED		BIT_ULL(0)	/* with QDR, or more than one speed */

#define HFI_PORT_REG_LINK_C		0x570
#define HFI_LINK_C_FRONT_PORCH		GENMASK_ULL(4, 0)
#define HFI_PORT_REG_HEARTBEAT_GUID	0x588
#define HFI_PORT_REG_LINK_TEST		0x590
#define HFI_LINK_TEST_NEW_CREDITS	BIT_ULL(4)	/* a pulse applies the credit registers */
#define HFI_LINK_TEST_VL_CAP		GENMASK_ULL(3, 2)	/* log2 of the number of VLs */
#define HFI_PORT_REG_LINK_MODE		0x5b8
#define HFI_LINK_MODE_SCRAMBLE		BIT_ULL(32)
#define HFI_PORT_REG_PCS		0x5d8
#define HFI_PCS_RESET			GENMASK_ULL(2, 0)
#define HFI_PORT_REG_SERDES		0x5e0
#define HFI_SERDES_DETECT_LOSS		BIT_ULL(13)
#define HFI_PORT_REG_TX_OVERRIDE	0x600	/* takes an entry of the transmit table */
#define HFI_TX_OVERRIDE_RESET		BIT_ULL(30)
/* Speeds are 0 for SDR, 1 for DDR and 2 for QDR. */
#define HFI_PORT_REG_ADAPT_OFF(speed)	(0x640 + 16 * (speed))
#define HFI_PORT_REG_TX_TABLE(speed, n)	(0xcf000 + 128 * (speed) + 8 * (n))
#define HFI_TX_TABLE_ENTRIES		16

#define HFI_PORT_REG_VL_HIGH_LIMIT	0xbc0
#define HFI_PORT_REG_VL_LOW(n)		(0xc00 + 8 * (n))
#define HFI_PORT_REG_VL_HIGH(n)		(0xe00 + 8 * (n))
#define HFI_VL_TABLE_ENTRIES		16
#define HFI_VL_ENTRY_VL			GENMASK_ULL(18, 16)
#define HFI_VL_ENTRY_WEIGHT		GENMASK_ULL(7, 0)

/* Counters wrap at 32 bits, but for those marked. */
#define HFI_REG_COUNTER(n)		(0x11000 + 8 * (n))

enum hfi_device_counter {
	HFI_CNT_OVERFLOW		= 29,	/* one for each context */
};

#define HFI_PORT_REG_COUNTER(n)		(0x11000 + 8 * (n))

enum hfi_port_counter {
	HFI_PCNT_TX_BAD_VL		= 3,
	HFI_PCNT_TX_PACKETS		= 4,	/* 64 bits */
	HFI_PCNT_TX_DWORDS		= 6,	/* 64 bits */
	HFI_PCNT_TX_STALLS		= 10,
	HFI_PCNT_TX_DROPPED		= 11,
	HFI_PCNT_RX_PACKETS		= 13,	/* 64 bits */
	HFI_PCNT_RX_DWORDS		= 15,	/* 64 bits */
	HFI_PCNT_RX_LENGTH		= 16,
	HFI_PCNT_RX_SIZE		= 17,
	HFI_PCNT_RX_ICRC		= 18,
	HFI_PCNT_RX_VCRC		= 19,
	HFI_PCNT_RX_VERSION		= 21,
	HFI_PCNT_RX_MALFORMED		= 22,
	HFI_PCNT_RX_MARKED_BAD		= 23,
	HFI_PCNT_RX_LINK_CRC		= 24,
	HFI_PCNT_RX_OVERRUN		= 25,
	HFI_PCNT_RX_BAD_PKEY		= 28,
	HFI_PCNT_SYMBOL_ERRORS		= 49,
	HFI_PCNT_LINK_RECOVERIES	= 51,
	HFI_PCNT_EXCESSIVE_OVERRUNS	= 53,
	HFI_PCNT_LINK_INTEGRITY		= 54,
	HFI_PCNT_RX_BAD_VL		= 55,
	HFI_PCNT_RX_VL15_DROPPED	= 57,
	HFI_PCNT_RX_OTHER_PHY		= 58,
	HFI_PCNT_TX_BAD_HEADER		= 63,
};

/*
 * Contexts 0 and 1 are the ports' own. They divide the first eager entries, which
 * context 0 has alone on a board with one port. The others follow in order.
 */
#define HFI_REG_EAGER(n)		(0x14000 + 8 * (n))
#define HFI_KERNEL_EAGERS		2048
#define HFI_CONFIG_CONTEXTS(config)	(HFI_MAX_PORTS + (4 << (config)))
#define HFI_CONFIG_EAGERS(config)	(4096 >> (config))
#define HFI_TIDS			512
#define HFI_REG_TID(context, n)		(0x50000 + 8 * (HFI_TIDS * (context) + (n)))

/* Send buffers are numbered: the small ones, the large ones, then each port's for VL15. */
#define HFI_PIO_SMALL_BASE		0x100000
#define HFI_PIO_SMALL_COUNT		128
#define HFI_PIO_SMALL_SIZE		2176	/* with the PBC */
#define HFI_PIO_SMALL_STRIDE		0x1000
#define HFI_PIO_LARGE_BASE		0x180000
#define HFI_PIO_LARGE_COUNT		32
#define HFI_PIO_LARGE_SIZE		4224
#define HFI_PIO_LARGE_STRIDE		0x2000
#define HFI_PIO_VL15_BASE		0x1c0000	/* as large ones, but not write-combined */
#define HFI_PIO_VL15(port)		(HFI_PIO_SMALL_COUNT + HFI_PIO_LARGE_COUNT + (port))
#define HFI_PIO_BUFFERS			HFI_PIO_VL15(HFI_MAX_PORTS)

/* Each HFI_USER_REG_* is an offset from here. These also take 32-bit stores. */
#define HFI_USER_STRIDE			0x10000
#define HFI_USER_BASE(context)		(0x200000 + HFI_USER_STRIDE * (context))
#define HFI_USER_SIZE			0x2000
#define HFI_USER_REG_HEADER_TAIL	0x0	/* in dwords, as is the head */
#define HFI_USER_REG_HEADER_HEAD	0x8
#define HFI_HEAD_INTERRUPT_AFTER	GENMASK_ULL(47, 32)	/* packets, or the timeout */
#define HFI_HEAD_OFFSET			GENMASK_ULL(31, 0)
#define HFI_USER_REG_EAGER_HEAD		0x18	/* the chip stops short of this entry */
#define HFI_USER_REG_FLOW(n)		(0x1000 + 8 * (n))
#define HFI_FLOWS			32

#endif
