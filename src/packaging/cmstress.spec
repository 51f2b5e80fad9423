# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For "make rpm", which defines cmstress_version. The names of other packages are
# Fedora's and EPEL's, and are untried.

%{!?_unitdir: %global _unitdir /usr/lib/systemd/system}
# Only mesh needs MPI, whose library is found through "module load".
%global __requires_exclude_from ^%{_libexecdir}/cmstress/

Name: cmstress
Version: %{cmstress_version}
Release: 1%{?dist}
Summary: Stress tester for the InfiniBand and RoCE connection manager
License: GPL-2.0-only OR BSD-2-Clause
Source0: cmstress-%{version}.tar.gz
BuildRequires: gcc make pkgconf rdma-core-devel libev-devel jansson-devel libsodium-devel
BuildRequires: libtracefs-devel nftables-devel libnl3-devel zlib-devel libpcap-devel mpich-devel
Suggests: mpich

%description
Opens thousands of RC connections through rdma_cm and reports an outcome for
each. It also checks a kernel's connection manager packet by packet, and finds
out why connections fail.

%package lab
Summary: Virtual machines with real kernels for cmstress
Requires: cmstress = %{version}-%{release}
Requires: qemu-system-x86-core busybox cpio kmod xz iproute
Suggests: opensm lcov

%description lab
Runs cmstress between QEMU guests with Soft-RoCE or software iWARP, on a kernel
tree or image of your own.

%prep
%setup -q

%build
export PKG_CONFIG_PATH=%{_libdir}/mpich/lib/pkgconfig
%configure --docdir=%{_datadir}/doc/cmstress --disable-lab-tests --with-libsodium --with-mpi
%make_build

%install
%make_install
install -D -m 644 -t %{buildroot}%{_unitdir} examples/*.service

%files
%{_bindir}/cmstress
%{_libexecdir}/cmstress
%{_unitdir}/*.service
%{_datadir}/bash-completion/completions/cmstress
%{_datadir}/doc/cmstress
%{_mandir}/man1/cmstress.1*
%{_mandir}/man1/cmstress-[!l]*.1*
%{_mandir}/man5/*
%{_mandir}/man7/*

%files lab
%{_bindir}/cmstress-lab
%{_datadir}/bash-completion/completions/cmstress-lab
%{_datadir}/cmstress
%{_mandir}/man1/cmstress-lab.1*
