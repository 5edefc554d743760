/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The four calls of openEuler's libummu that libcdma uses. See libummu(3). */
#ifndef WEFT_UMMU_API_H
#define WEFT_UMMU_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ummu_mapt_mode {
	MAPT_MODE_TABLE,
	/* Not supported. */
	MAPT_MODE_ENTRY,
};

enum ummu_mapt_perm {
	MAPT_PERM_W = 1 << 0,
	MAPT_PERM_R = 1 << 1,
	MAPT_PERM_RW = MAPT_PERM_R | MAPT_PERM_W,
	MAPT_PERM_ATOMIC_W = 1 << 2 | MAPT_PERM_W,
	MAPT_PERM_ATOMIC_R = 1 << 2 | MAPT_PERM_R,
	MAPT_PERM_ATOMIC_RW = 1 << 2 | MAPT_PERM_RW,
};

enum ummu_ebit_state {
	UMMU_EBIT_OFF,
	/* Not supported. */
	UMMU_EBIT_ON,
};

struct ummu_tid_attr {
	enum ummu_mapt_mode mode;
};

struct ummu_token_info {
	/* 0 to supply the token, or 1 to be given a random one. */
	unsigned int input;
	unsigned int tokenVal;
};

struct ummu_seg_attr {
	struct ummu_token_info *token;
	enum ummu_ebit_state e_bit;
};

/* Each returns 0, or a negative errno value. */
int ummu_allocate_tid(struct ummu_tid_attr *attr, uint32_t *tid);
int ummu_free_tid(uint32_t tid);
int ummu_grant(uint32_t tid, void *address, size_t length, enum ummu_mapt_perm rights,
	       struct ummu_seg_attr *attr);
int ummu_ungrant(uint32_t tid, void *address, size_t length);

#ifdef __cplusplus
}
#endif

#endif
