# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The targets that need the lab. Each installs what it lacks.

need := tools/lab/need-packages

# Debian's pytest belongs to Debian's Python, whichever comes first in PATH.
PYTEST := /usr/bin/python3 -m pytest tools/testing
# The tests of a group share a boot, so they stay in one process.
PYTEST += --numprocesses auto --maxprocesses 4 --dist loadgroup

.PHONY: demo test test-full coverage bench lint format generate pytest

demo: ## Boot two guests with weft_arbel and run RDMA traffic between them
	@scripts/weft-lab run --node arbel --node arbel tools/lab/examples/demo.sh

test: pytest ## Run the linters and the tests (TESTS= passes options to pytest)
	@$(PYTEST) $(TESTS)

test-full: pytest ## Run those, and every driver, kernel and option (SHARD=K/N runs a part)
	@$(PYTEST) --full $(if $(SHARD),--shard '$(SHARD)') $(TESTS)

coverage: pytest ## Run the tests of the debug kernel, and count the drivers' lines that ran
	@rm -f build/test/*/*/gcov.tar
	@$(PYTEST) --full -k debug $(TESTS)
	@scripts/weft-lab exec scripts/coverage build/test/*/*/gcov.tar

bench: ## Measure beside the in-tree drivers and Soft-RoCE (BENCH= passes options)
	@$(need) python3-matplotlib cmake gcc librdmacm-dev
	@PYTHONPATH=tools /usr/bin/python3 -m bench $(BENCH)

lint: ## Run the linters (CHECKS= picks some)
	@scripts/lint $(CHECKS)

format: ## Lay out the userspace C and the Python as the linters want it
	@scripts/lint format

generate: ## Rewrite the files that follow from the families' descriptions and the known issues
	@tools/lab/generate

# The lab's own packages come now too, or two tests could race for apt's lock.
pytest:
	@$(need) --lab python3-pytest python3-pytest-xdist python3-yaml git cmake gcc librdmacm-dev
