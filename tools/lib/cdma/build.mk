# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

libweft_cdma.so.1 libcdma.so.1: $(call objects_of,lib/cdma/common)
libweft_cdma.so.1: obj/lib/verbs/domain.o
libcdma.so.1: libummu.so.1
# Under any PREFIX it then gets the libummu beside it, which is the one that talks to our driver.
libcdma.so.1: private LDLIBS += -Wl,-rpath,'$$ORIGIN'
