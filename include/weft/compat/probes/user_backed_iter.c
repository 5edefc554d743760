// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Needs: the I/O iterators of Linux 6.0 (user_backed_iter) */
#include <linux/uio.h>

bool (*probe)(const struct iov_iter *) = user_backed_iter;
