#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The lab also fails this if the kernel warns, or if the device is left holding anything.
set -e -o pipefail

insmod hello_rdma.ko
rdma resource show pd | grep hello_rdma
rmmod hello_rdma
[[ $(rdma resource show pd) != *hello_rdma* ]]
