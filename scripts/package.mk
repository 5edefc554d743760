# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The manual, the tarball, the packages, and the parts that only they install.

release := weft-$(WEFT_VERSION)
tarball := build/$(release).tar.gz
lab_files := Makefile Kbuild dkms.conf drivers include scripts
dist_files := $(lab_files) tools .clang-format .gitignore Documentation LICENSE README.md \
	CHANGELOG.md CONTRIBUTING.md debian pyproject.toml
lab_files += tools/include tools/lib tools/lab tools/testing/selftests \
	tools/testing/known-issues.toml
sphinx := /usr/bin/python3 -m sphinx -q -W --keep-going
# Debian has the kernel's script in linux-kbuild-VERSION, and no package with a fixed name for it.
kbuild := $$(apt-cache pkgnames linux-kbuild- | sort -V | head -n 1)

.PHONY: htmldocs mandocs dist deb install-selftests uninstall-selftests install-lab

# Leaves the shell with a folder $work, whose path has no space, that goes when the line ends.
in_scratch := work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT
# $(call pack,FILES)
pack = tar --create --exclude=__pycache__ --sort=name --owner=0 --group=0 --mode=go=rX $(1)

htmldocs: ## build the manual, in build/html
	@$(need) python3-sphinx
	@$(if $(KERNELDOC),,$(need) perl $(kbuild))
	$(sphinx) -b html -d build/doctrees/html Documentation build/html \
		-D "kerneldoc=$(or $(KERNELDOC),/usr/lib/$(kbuild)/scripts/kernel-doc)"

mandocs:
	@$(need) python3-sphinx
	$(sphinx) -b man -d build/doctrees/man Documentation build/man

dist: ## make a source tarball, from which rpmbuild -tb makes packages too
	@mkdir -p build
	$(call pack,--gzip --file $(tarball) --transform 's|^|$(release)/|S' $(dist_files))

deb: dist ## build Debian packages, in build/deb
	@$(need) build-essential debhelper dh-dkms libibverbs-dev python3-sphinx
	@$(in_scratch) && tar -xf $(tarball) -C "$$work" && \
		(cd "$$work/$(release)" && unset MAKEFLAGS MAKELEVEL PREFIX DESTDIR && \
			dpkg-buildpackage --build=binary --no-sign) && \
		rm -rf build/deb "$$work/$(release)" && mkdir build/deb && cp "$$work"/* build/deb
	@echo "The packages are in build/deb."

# Only the programs that suit every family, and no module: those are for one kernel.
install-selftests: ## install the programs that 'weftctl selftest' runs
	+@$(in_scratch) && \
		cp -r --parents \
			$(addprefix tools/testing/selftests/,Makefile run_kselftest.sh lib rdma kverbs) \
			--target-directory="$$work" && \
		$(MAKE) -s -C "$$work/tools/testing/selftests" install KDIR= O="$$work/out" && \
		mkdir -p $(prefix)/libexec/weft && \
		cp -rT "$$work/out/install" $(prefix)/libexec/weft/selftests

uninstall-selftests: ## remove them
	rm -rf $(prefix)/libexec/weft

# The lab builds Weft for its guests, so it takes the source along.
install-lab: mandocs
	mkdir -p $(prefix)/share/weft-lab $(prefix)/bin
	$(call pack,$(lab_files)) | tar --extract -C $(prefix)/share/weft-lab
	ln -sf ../share/weft-lab/scripts/weft-lab $(prefix)/bin
	install -D -m 644 -t $(prefix)/share/man/man1 build/man/weft-lab.1
