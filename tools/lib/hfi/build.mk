# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

libweft_hfi.so.1: $(call objects_of,lib/verbs)
