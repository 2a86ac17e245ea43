# shellcheck shell=bash
# Everything that quickstart, check and bench share.

# shellcheck source=contrib/lib/messages.sh
. "${BASH_SOURCE[0]%/*}/messages.sh"
# shellcheck source=contrib/lib/jobs.sh
. "${BASH_SOURCE[0]%/*}/jobs.sh"
# shellcheck source=contrib/lib/packages.sh
. "${BASH_SOURCE[0]%/*}/packages.sh"
# shellcheck source=contrib/lib/requirements.sh
. "${BASH_SOURCE[0]%/*}/requirements.sh"
# shellcheck source=contrib/lib/product.sh
. "${BASH_SOURCE[0]%/*}/product.sh"
# shellcheck source=contrib/lib/devices.sh
. "${BASH_SOURCE[0]%/*}/devices.sh"
# shellcheck source=contrib/lib/objects.sh
. "${BASH_SOURCE[0]%/*}/objects.sh"
# shellcheck source=contrib/lib/ports.sh
. "${BASH_SOURCE[0]%/*}/ports.sh"
