// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A plugin of QEMU that counts a guest's SFENCEs and MFENCEs in the file that `counter=` names.
 * sim/pci/combine.c reads it.
 */
#include <fcntl.h>
#include <qemu-plugin.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OPTION "counter="

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static void count_fence(unsigned int cpu, void *counter)
{
	__atomic_add_fetch((uint64_t *)counter, 1, __ATOMIC_RELEASE);
}

static bool is_fence(const struct qemu_plugin_insn *insn)
{
	uint8_t bytes[3];

	return qemu_plugin_insn_data(insn, bytes, sizeof(bytes)) == sizeof(bytes) &&
	       bytes[0] == 0x0f && bytes[1] == 0xae && bytes[2] >= 0xf0;
}

static void watch_block(struct qemu_plugin_tb *block, void *counter)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(block, i);

		if (is_fence(insn))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, count_fence,
							       QEMU_PLUGIN_CB_NO_REGS, counter);
	}
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	void *counter;
	int fd;

	if (argc != 1 || strncmp(argv[0], OPTION, strlen(OPTION))) {
		fprintf(stderr, "the plugin for fences needs " OPTION "FILE\n");
		return -1;
	}
	fd = open(argv[0] + strlen(OPTION), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || ftruncate(fd, sizeof(uint64_t)))
		goto err;
	counter = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (counter == MAP_FAILED)
		goto err;
	close(fd);
	qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block, counter);
	return 0;

err:
	perror(argv[0]);
	return -1;
}
