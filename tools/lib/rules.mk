# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The Makefile beside this file runs it in the output folder. Provider NAME is built from
# tools/lib/NAME/*.c, and exports what exports.map there lists.

CFLAGS ?= -O2 -g

# Verbs have the parameters of their interface, whether they need them or not.
LIB_CFLAGS := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wshadow -Wmissing-prototypes \
	$(if $(W),-Werror) -fno-strict-aliasing -MMD -MP -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-fPIC -fno-plt -fno-semantic-interposition \
	-iquote tools/lib -Itools/include -Iinclude -isystem verbs

objects_of = $(patsubst tools/%.c,obj/%.o,$(wildcard tools/$(1)/*.c))

.PHONY: libraries objects
.SECONDARY:
.SECONDEXPANSION:
libraries: $(PROVIDERS:%=libweft_%.so.1)

# For tests that link a provider to a stand-in for the device.
objects: $(foreach name,$(PROVIDERS),$(call objects_of,lib/$(name)))

libweft_%.so.1: $$(call objects_of,lib/$$*) tools/lib/%/exports.map
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,now,-z,nodelete,-soname,$@ \
		-Wl,--version-script,$(filter %.map,$^) -o $@ $(filter %.o,$^) -libverbs -pthread

obj/%.o: tools/%.c tools/lib/rules.mk verbs/config.mk
	@echo "  CC      $<"
	@mkdir -p $(@D)
	@$(CC) $(LIB_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

-include $(wildcard obj/lib/*/*.d)
