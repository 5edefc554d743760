# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# rpmbuild -tb weft-VERSION.tar.gz
#
# The providers are built against rdma-core's private headers, which dnf fetches. A build without
# a network needs --define 'rdma_core DIRECTORY', which names the source of the installed
# libibverbs, or else --without providers.

%bcond_without providers
%global user_options PREFIX=%{_prefix} LIBDIR=%{_libdir} %{?rdma_core:RDMA_CORE='%{rdma_core}'} %{!?with_providers:PROVIDERS=}

Name:		weft
Version:	0.1.0
Release:	1%{?dist}
Summary:	RDMA drivers for InfiniHost III, Pensando, TrueScale and CDMA
License:	GPL-2.0-only OR Linux-OpenIB
Source0:	weft-%{version}.tar.gz
BuildRequires:	gcc make python3 rdma-core-devel

%description
Out-of-tree Linux RDMA drivers, and their libraries.

%package dkms
Summary:	Weft's kernel modules, for DKMS
BuildArch:	noarch
Requires:	dkms python3
Recommends:	driverctl rdma-core weft-libs weft-selftests

%description dkms
The source of Weft's kernel modules, which DKMS builds for each kernel, with the
tool weftctl and udev rules. Installing it takes no card from the kernel's own
drivers.

%package libs
Summary:	libibverbs providers and native libraries for Weft's drivers

%description libs
The libraries that programs need to use Weft's devices.

%package devel
Summary:	Development files for Weft's libraries
Requires:	weft-libs%{?_isa} = %{version}-%{release}

%description devel
Headers, manual pages and example programs.

%package selftests
Summary:	Tests of an RDMA driver through the verbs

%description selftests
The programs that "weftctl selftest" runs on a card.

%prep
%autosetup

%install
make %{?_smp_mflags} install-source install-tools install-selftests install-user \
	DESTDIR='%{buildroot}' %{user_options}
# RPM looks for dependencies only in executable files.
chmod +x '%{buildroot}%{_libdir}'/*.so.1

%post dkms
for headers in /lib/modules/*/build/Makefile; do
	kernel=${headers#/lib/modules/}
	kernel=${kernel%%%%/*}
	[ -e "$headers" ] || continue
	{ dkms build --force weft/%{version} -k "$kernel" &&
		dkms install --force weft/%{version} -k "$kernel"; } || :
done

%preun dkms
[ "$1" != 0 ] || weftctl release || :
# A new release of the same version has just installed its modules under this very name.
if [ "$1" = 0 ] || [ "$(ls -d /usr/src/weft-*/dkms.conf | wc -l)" -gt 1 ]; then
	dkms remove weft/%{version} --all || :
fi

%files dkms
%license LICENSE
%doc README.md CHANGELOG.md Documentation/*.rst
%doc Documentation/admin Documentation/families Documentation/lab Documentation/internals
/usr/src/weft-%{version}
/usr/lib/udev/rules.d/61-weft.rules
%{_bindir}/weftctl
%{_mandir}/man8/*

%files libs
%license LICENSE
%{_libdir}/*.so.1
%if %{with providers}
%config(noreplace) /etc/libibverbs.d/*
%config(noreplace) /etc/ld.so.conf.d/*
%{_libdir}/weft
/usr/lib*/{,*/}libibverbs/*.so
%endif

%files devel
%{_bindir}/cdma-copy
%{_bindir}/weft-hfi-pingpong
%{_includedir}/weft
%{_libdir}/*.so
%{_libdir}/pkgconfig/*
%{_mandir}/man[137]/*

%files selftests
%{_prefix}/libexec/weft
