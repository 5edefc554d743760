# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# For programs that load rdma-core's library by its name. It has no code, and depends on the
# provider, where the dynamic linker then finds the calls.
ifneq ($(filter ionic,$(PROVIDERS)),)
libraries: aliases/libionic.so.1
endif

aliases/libionic.so.1: libweft_ionic.so.1 tools/lib/ionic/exports.map
	@echo "  LD      $@"
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--no-as-needed,--undefined-version \
		-Wl,--version-script,$(filter %.map,$^) -o $@ $<
