# shellcheck shell=bash disable=SC2154 # contrib/check sets work, level and the UCX prefixes.
# The builds that test/matrix names. Each is made when a step first needs it.

declare -A build_status=() release_ucx=()

# The build ucx116 is the system's, with conda-forge's UCX 1.16 and a back end for it.
is_release_build() { [[ $1 =~ ^ucx[0-9]{3}$ ]]; }

require_release() {
    require_conda_ucx "${1:3:1}.${1:4}"
    release_ucx[$1]=$conda_ucx
}

# Prints the prefix of a build's UCX; nothing for the system's.
ucx_of() { echo "${release_ucx[$1]:-$ucx}"; }

make_build() {
    if ! is_release_build "$1"; then
        make_whole_build "$1"
    elif ahead='' need_build system; then
        tally "build/$1" status 900 contrib/lib/check/add-release "$work/$1" "$work/system" \
            "$(ucx_of "$1")"
    else
        return 1
    fi
}

make_whole_build() {
    local sanitizers='-fsanitize=address,undefined -fno-sanitize-recover=all'
    local prefix database=y arguments=(--enable-werror)
    prefix=$(ucx_of "$1")
    [[ -z $prefix ]] || arguments+=("--with-ucx=$prefix")
    [[ $level != device ]] || database=n
    # The tests' C++ takes most of the time to compile, and gains nothing from the optimizer.
    if [[ $1 == asan ]]; then
        database=n
        arguments+=("CFLAGS=-O1 -g -fno-omit-frame-pointer $sanitizers"
            "CXXFLAGS=-O0 -g1 $sanitizers" "LDFLAGS=$sanitizers")
    else
        arguments+=("CXXFLAGS=-O0 -g1")
    fi
    tally "build/$1" status 900 env BUILD_DATABASE=$database BUILD_TARGETS=mpi_answers \
        contrib/lib/build "$work/$1" "${arguments[@]}"
}

need_build() {
    [[ $1 != - ]] || return 0
    if [[ -z ${build_status[$1]:-} ]]; then
        make_build "$1"
        build_status[$1]=$?
    fi
    return "${build_status[$1]}"
}
