# shellcheck shell=bash
# Builds the guest's kernel and initramfs from Debian's packages, once per fabric, and caches them.

guest_files=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/guest

# Prints the dependencies of package $1 whose names match $2.
dependencies() { apt-cache depends "$1" | sed -n 's/^ *Depends: //p' | grep -E "$2"; }

# Downloads the kernel, busybox and, for siw, all that a module build needs.
download_packages() {
    local fabric=$1 image version headers packages
    image=$(dependencies linux-image-amd64 '^linux-image-') || return
    version=$(apt-cache show --no-all-versions "$image" | sed -n 's/^Version: //p')
    packages=(busybox-static "$image=$version")
    if [[ $fabric == siw ]]; then
        headers=${image/image/headers}
        for headers in "$headers" $(dependencies "$headers" '^linux-(headers|kbuild)-'); do
            packages+=("$headers=$version")
        done
        packages+=("linux-source-$(grep -oE '^[0-9]+\.[0-9]+' <<<"$version")=$version")
    fi
    rm -f ./*.deb
    apt-get -qq download "${packages[@]}"
}

# Debian's kernel leaves siw out, so build it against the unpacked headers.
build_siw() {
    local headers=("$PWD"/tree/usr/src/linux-headers-*-amd64)
    mkdir siw
    tar -xf tree/usr/src/linux-source-*.tar.xz -C siw --strip-components=5 \
        --wildcards '*/drivers/infiniband/sw/siw/*'
    sed -i "s| /usr/src/| $PWD/tree/usr/src/|" "${headers[0]}/Makefile"
    env -i PATH=/usr/bin:/bin make -j"$(nproc)" -C "${headers[0]}" M="$PWD/siw" \
        CONFIG_RDMA_SIW=m CONFIG_DEBUG_INFO_BTF_MODULES= modules
    strip --strip-debug -o tree/siw.ko siw/siw.ko
}

# Copies a module into the initramfs and lists it after the modules it needs.
add_module() {
    local file needed copy=initramfs/modules/${1//-/_}.ko
    [[ ! -e $copy ]] || return 0
    file=$(find tree -name "${1//[-_]/[-_]}.ko*" -print -quit)
    if [[ -z $file ]]; then
        find tree -name modules.builtin -exec cat {} + | grep "/${1//[-_]/[-_]}.ko"
        return
    fi
    xz -dcf "$file" >"$copy"
    for needed in $(tr '\0' '\n' <"$copy" | sed -n 's/^depends=//p' | tr , ' '); do
        add_module "$needed"
    done
    echo "${copy#initramfs}" >>initramfs/modules/order
}

# An emulated CPU takes seconds to decompress the kernel, so do it here.
unpack_kernel() {
    local packed=(tree/boot/vmlinuz-*) offset
    offset=$(grep -aboP '\xfd7zXZ\x00\x00' "${packed[0]}" | sed -n '1s/:.*//p')
    xz -dc --single-stream < <(tail -c "+$((offset + 1))" "${packed[0]}") >"$1"
}

# Works in the current directory, and leaves the result in ./image.
build_image() {
    local fabric=$1 file module drivers=(crc32_generic rdma_rxe)
    with_package_lists download_packages "$fabric"
    for file in ./*.deb; do dpkg -x "$file" tree; done
    if [[ $fabric == siw ]]; then
        build_siw
        drivers=(crc32c_generic siw)
    fi
    mkdir -p initramfs/{bin,modules} image
    for module in virtio_pci 9pnet_virtio 9p overlay veth sch_netem rdma_ucm "${drivers[@]}"; do
        add_module "$module"
    done
    find tree -path '*/bin/busybox' -exec cp {} initramfs/bin \;
    install -m 755 "$guest_files"/{init,network,cpus} initramfs
    (cd initramfs && find . | bin/busybox cpio -o -H newc) >image/initramfs
    unpack_kernel image/vmlinux
}

# Sets $image, and builds it unless it is cached. The name changes with the recipe.
prepare_image() {
    local fabric=$1 run=$2 cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/objrdma/vm recipe
    recipe=$(cat "${BASH_SOURCE[0]}" "$guest_files"/{init,network,cpus} | cksum)
    image=$cache/$fabric-${recipe%% *}
    [[ ! -d $image ]] || return 0
    { mkdir -p "$cache" && touch "$cache/lock"; } 2>/dev/null ||
        die "cannot write to $cache; set XDG_CACHE_HOME"
    exec 9>"$cache/lock"
    flock 9
    if [[ ! -d $image ]]; then
        require_packages xz-utils
        [[ $fabric == rxe ]] || require_packages make gcc libelf1
        say "building the $fabric guest in $cache (once, under a minute)"
        mkdir "$run/build"
        # A background job, because 'set -e' has no effect inside a condition.
        (cd "$run/build" || exit; build_image "$fabric") >>"$run/log" 2>&1 &
        wait $! || fail "cannot build the guest; it needs Debian's linux-image-amd64 in apt's lists"
        rm -rf "$image.new"
        mv "$run/build/image" "$image.new"
        mv "$image.new" "$image"
        rm -rf "$run/build"
    fi
    exec 9>&-
}
