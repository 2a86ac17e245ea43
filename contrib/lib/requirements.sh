# shellcheck shell=bash disable=SC2034 # The lists are for the scripts that source this.
# What the scripts need installed. Needs messages.sh and packages.sh.

build_packages=(autoconf automake libtool make gcc g++ libc6-dev libucx-dev ucx-utils
    libibverbs-dev librdmacm-dev ibverbs-providers ibverbs-utils libisal-dev libssl-dev
    libjansson-dev libmicrohttpd-dev libcurl4-openssl-dev libexpat1-dev scdoc)
test_packages=(libgtest-dev openmpi-bin libopenmpi-dev rdmacm-utils perftest jq pkg-config curl
    openssl python3)
outside_packages=(hpcc netpipe-openmpi mpich libmpich-dev)
bystander_packages=(patchelf strace)
lint_packages=(git bear clang libclang-rt-dev clang-format clang-tidy shellcheck mypy)
install_packages=(build-essential debhelper lintian rpm scdoc systemd)
bench_packages=(perftest python3 jq time openssl valgrind gnuplot-nox)

# Installs the packages. Elsewhere than on Debian and Ubuntu it names them, and lets the build try.
require_or_name() {
    if has_apt; then
        require_packages "$@"
        return
    fi
    say "cannot install packages on this distribution. Debian calls them: $*"
    say "to build on Fedora or RHEL: dnf install autoconf automake libtool make gcc gcc-c++" \
        "ucx ucx-devel rdma-core-devel libibverbs-utils isa-l-devel openssl-devel jansson-devel" \
        "libmicrohttpd-devel libcurl-devel expat-devel scdoc"
}

# require_conda NAME PACKAGE...: sets conda_prefix, where conda-forge's packages go on first use.
require_conda() {
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}/objrdma packages=("${@:2}")
    conda_prefix=$cache/$1
    [[ ! -e $conda_prefix/complete ]] || return 0
    command -v micromamba >/dev/null ||
        die "micromamba is not on PATH; it is needed to install ${packages[*]} from conda-forge"
    mkdir -p "$cache" || die "cannot write to $cache; set XDG_CACHE_HOME"
    (
        flock 9
        [[ ! -e $conda_prefix/complete ]] || exit 0
        say "installing ${packages[*]} from conda-forge in $conda_prefix"
        rm -rf "$conda_prefix"
        timeout --foreground 900 micromamba create --yes --quiet --prefix "$conda_prefix" \
            --override-channels --channel conda-forge "${packages[@]}" </dev/null >&2 &&
            touch "$conda_prefix/complete"
    ) 9>"$cache/lock" || die "cannot install ${packages[*]} from conda-forge"
}

# Sets conda_ucx to a prefix with UCX release $1.
require_conda_ucx() {
    # The rdma-core beside 1.14 needs libnl, and does not say so.
    require_conda "ucx-$1" "ucx=$1" libnl
    conda_ucx=$conda_prefix
}

# Sets s3_tools to a directory with S3 clients and servers of others.
require_s3_tools() {
    require_conda s3-tools awscli rclone seaweedfs minio-server
    s3_tools=$conda_prefix/bin
}

# Sets ucx to the prefix to build on: $1 if given; none if the system's UCX is a supported release;
# else conda-forge's.
choose_ucx() {
    local release
    ucx=''
    if [[ -n $1 ]]; then
        [[ -x $1/bin/ucx_info ]] || die "--with-ucx: $1/bin/ucx_info does not exist"
        ucx=$(readlink -f "$1")
        return
    fi
    release=$(ucx_info -v 2>/dev/null | grep -m 1 -oE '[0-9]+\.[0-9]+' | sed -n 1p) || return 0
    # m4/ucx.m4 holds the one list of supported releases.
    grep '^m4_define(.OBJRDMA_UCX_RELEASES' "${BASH_SOURCE[0]%/*}/../../m4/ucx.m4" |
        grep -qwF "$release" && return
    say "objrdma has no back end for this system's UCX $release; --with-ucx PREFIX names another"
    require_conda_ucx 1.22
    ucx=$conda_ucx
}
