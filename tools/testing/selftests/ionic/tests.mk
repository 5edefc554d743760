# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The tests of Weft's provider find its own calls at run time, so they build without it.
ionic_provider_tests := $(addprefix ionic/provider_,domains extended queues cost)
LISTED += $(ionic_provider_tests) $(addprefix ionic/,abi cmb verbs large unbind)

$(OUT)/ionic/%.o: TEST_CFLAGS += -I$(TOP)/tools/include -I$(TOP)/include -I$(TOP)/tools/lib/ionic
$(addprefix $(OUT)/ionic/,abi cmb verbs large): $(OUT)/ionic/raw.o
$(ionic_provider_tests:%=$(OUT)/%): $(OUT)/ionic/provider.o
