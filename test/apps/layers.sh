#!/bin/bash
# Tests that src/ keeps to the layers of docs/architecture.md, and that a breach would show.
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
root=$(readlink -f "$(dirname "$0")/../..")
# shellcheck source=test/apps/cases.sh
. "$root/test/apps/cases.sh"

check() { python3 "$root/contrib/lib/check/layers.py" "$1"; }

# is_caught FILE LINE MESSAGE
is_caught() {
    cp -r "$root/src" "$root/docs" .
    mkdir -p "src/${1%/*}"
    echo "$2" >>"src/$1"
    expect_equal "src/$1 $3" "$(check . 2>&1)"
}

run_case layers.hold check "$root"
run_case layers.upward is_caught uct/objrdma/md/md.c '#include "cm/cm.h"' \
    'includes cm/cm.h, but md may not use cm'
run_case layers.sideways is_caught uct/objrdma/rc/rc.c '#include "../dc/dc.h"' \
    'includes ../dc/dc.h, but rc may not use dc'
run_case layers.verbs is_caught s3/gateway/get.c '#include <infiniband/verbs.h>' \
    'includes infiniband/verbs.h, but gateway may not use verbs'
run_case layers.unlisted is_caught new/new.c '' 'is in no layer'
finish_cases
