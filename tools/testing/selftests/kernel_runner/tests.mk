# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# With `module: NAME-runner`, the test module in NAME can list runner.o and include runner.h.
# Each module compiles its own copy, so that one insmod runs it and the log bears its name.
%-runner:
	@mkdir -p $(OUT)/modules/$*
	@ln -sf $(CURDIR)/kernel_runner/runner.[ch] $(OUT)/modules/$*
