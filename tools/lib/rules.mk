# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The Makefile beside this file runs it in the output folder. A provider or library is built from
# the C files beside its map, which lists what it exports. Each C file in examples/ there is a
# program that uses it. A family's build.mk may add prerequisites: objects, or other libraries.

CFLAGS ?= -O2 -g

# Verbs have the parameters of their interface, whether they need them or not.
LIB_CFLAGS := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wshadow -Wmissing-prototypes \
	$(if $(W),-Werror) -fno-strict-aliasing -MMD -MP -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-fPIC -fno-plt -fno-semantic-interposition \
	-iquote tools/lib -Itools/include -Iinclude -isystem verbs \
	$(addprefix -I,$(wildcard $(addsuffix include,$(dir $(LIBRARIES:%=tools/lib/%)))))

objects_of = $(patsubst tools/%.c,obj/%.o,$(wildcard tools/$(1)/*.c))

.PHONY: libraries
.SECONDARY:
.SECONDEXPANSION:
libraries: $(PROVIDERS:%=libweft_%.so.1)

# $(call native,LIBRARY,FOLDER)
define native
$(1): $(call objects_of,$(patsubst tools/%/,%,$(2))) $(2)$(1:.so.1=.map)
libraries: $(1)
$(foreach source,$(wildcard $(2)examples/*.c),
libraries: bin/$(basename $(notdir $(source)))
bin/$(basename $(notdir $(source))): $(source:tools/%.c=obj/%.o) $(1))
endef
$(foreach map,$(LIBRARIES),$(eval $(call native,$(notdir $(map)).so.1,tools/lib/$(dir $(map)))))

provider_folder = $(if $(wildcard tools/lib/$(1)/provider),lib/$(1)/provider,lib/$(1))
$(PROVIDERS:%=libweft_%.so.1): libweft_%.so.1: $$(call objects_of,$$(call provider_folder,$$*)) \
	tools/$$(call provider_folder,$$*)/exports.map
$(PROVIDERS:%=libweft_%.so.1): private LDLIBS += -libverbs

$(PROVIDERS:%=libweft_%.so.1) $(notdir $(LIBRARIES:%=%.so.1)):
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,now,-z,nodelete,-soname,$@ \
		-Wl,--version-script,$(filter %.map,$^) -o $@ $(filter %.o %.so.1,$^) $(LDLIBS) -pthread

bin/%:
	@echo "  LD      $@"
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,-rpath-link,. -o $@ $^ $(LDLIBS) -pthread

obj/%.o: tools/%.c tools/lib/rules.mk $(if $(PROVIDERS),verbs/config.mk)
	@echo "  CC      $<"
	@mkdir -p $(@D)
	@$(CC) $(LIB_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

-include $(wildcard tools/lib/*/build.mk obj/lib/*/*.d obj/lib/*/*/*.d obj/lib/*/*/*/*.d)
