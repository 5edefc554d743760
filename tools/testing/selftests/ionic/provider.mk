# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The tests of Weft's ionic provider. They find its own calls at run time, so they build without it.

PROVIDER_TESTS := provider_domains provider_extended provider_queues provider_cost
provider_programs := $(PROVIDER_TESTS:%=$(OUT)/ionic/%)

$(provider_programs): $(OUT)/ionic/provider.o $(OUT)/ionic/provider_verbs.o
$(provider_programs): LDLIBS += -pthread
$(provider_programs:%=%.o) $(OUT)/ionic/provider.o: TEST_CFLAGS += -I../../lib/ionic
