# rpmbuild -tb objrdma-VERSION.tar.gz

# A back end serves one minor release of UCX, although UCX keeps its sonames.
%define ucx_version() %(printf '#include <uct/api/version.h>\\nUCT_VERNO_MAJOR UCT_VERNO_MINOR' | cpp -P 2>/dev/null | awk 'END { print $1 + 0 "." $2 + %1 }')

# These are opened by path, and no program links to them.
%global __provides_exclude_from ^%{_libdir}/objrdma/

Name:           objrdma
Version:        0.1.0
Release:        1%{?dist}
Summary:        UCX transport for any RDMA port with an IP address
License:        BSD-3-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  expat-devel
BuildRequires:  gcc
BuildRequires:  isa-l-devel
BuildRequires:  jansson-devel
BuildRequires:  libcurl-devel
BuildRequires:  libmicrohttpd-devel
BuildRequires:  make
BuildRequires:  openssl-devel
BuildRequires:  python3
BuildRequires:  rdma-core-devel
BuildRequires:  scdoc
BuildRequires:  systemd-rpm-macros
BuildRequires:  ucx-devel
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description
objrdma runs UCX on InfiniBand, RoCE and iWARP through librdmacm, with nothing
to tune, and moves objects by RDMA through one-line tokens. This package has
objrdma-run, the objrdma command, and the server's systemd unit.

%package libs
Summary:        The objrdma transport, and its libraries for tokens, objects and S3
Requires:       ucx%{?_isa} >= %{ucx_version 0}
Requires:       ucx%{?_isa} < %{ucx_version 1}

%description libs
The transport, and the libraries for tokens, objects and S3. The transport
works only with the minor release of UCX that it was built for.

%package devel
Summary:        Development files of objrdma
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}
Requires:       ucx-devel%{?_isa}

%description devel
The headers, the pkg-config files and examples.

%package softnic
Summary:        Software RDMA device for tests and first trials
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description softnic
softnic stands in for libibverbs, librdmacm and libmlx5 in the programs that
"objrdma-run --soft" starts. It needs no adapter and no root.

%prep
%autosetup

%build
# Else libtool records a search path for lib64.
export LT_SYS_LIBRARY_PATH=%{_libdir}:
%configure --disable-rpath --enable-man --enable-objects --enable-s3 --with-mlx5
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
install -D -m 644 -t %{buildroot}%{_unitdir} contrib/packaging/objrdma-serve.service
install -D -m 600 -t %{buildroot}%{_sysconfdir}/objrdma contrib/packaging/serve.env

%check
%make_build check

%post
%systemd_post objrdma-serve.service

%preun
%systemd_preun objrdma-serve.service

%postun
%systemd_postun_with_restart objrdma-serve.service

%files
%doc README.md docs
%{_bindir}/objrdma
%{_bindir}/objrdma-run
%{_datadir}/bash-completion/
%{_mandir}/man*/*
%{_unitdir}/objrdma-serve.service
%dir %{_sysconfdir}/objrdma
%config(noreplace) %attr(0600,root,root) %{_sysconfdir}/objrdma/serve.env

%files libs
%license LICENSE
%{_libdir}/lib*.so.0*
%dir %{_libdir}/objrdma
%{_libdir}/objrdma/libuct_objrdma_ucx*.so
%{_libdir}/objrdma/objrdma-plugin/

%files devel
%doc examples
%{_includedir}/ucp_objrdma/
%{_libdir}/lib*.so
%{_libdir}/pkgconfig/*.pc

%files softnic
%{_libdir}/objrdma/libsoftnic.so

%changelog
* Fri Dec 25 2026 objrdma <maintainers@users.noreply.objrdma.example> - 0.1.0-1
- Package objrdma 0.1.0.
