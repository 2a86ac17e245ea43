"""Opens copies of libucp as Python extensions do, and prints the transports that each one finds.

usage: open_ucx.py local:FILE|global:FILE...
"""

import ctypes
import re
import sys
import tempfile

FIELD_FEATURES = 1
FEATURE_TAG = 1
API_VERSION = (1, 13)


def transports_of(ucp: ctypes.CDLL) -> list[str]:
    libc = ctypes.CDLL(None)
    libc.fopen.restype = ctypes.c_void_p
    params = (ctypes.c_uint64 * 32)(FIELD_FEATURES, FEATURE_TAG)
    context = ctypes.c_void_p()

    # ucs_status_t is one byte.
    ucp.ucp_init_version.restype = ctypes.c_int8
    status = ucp.ucp_init_version(*API_VERSION, params, None, ctypes.byref(context))
    if status != 0:
        sys.exit(f"ucp_init ended with status {status}")

    with tempfile.NamedTemporaryFile("r") as report:
        stream = ctypes.c_void_p(libc.fopen(report.name.encode(), b"w"))
        ucp.ucp_context_print_info(context, stream)
        libc.fclose(stream)
        ucp.ucp_cleanup(context)
        return sorted(set(re.findall(r"resource .* (\w+)/", report.read())))


def main() -> None:
    modes = {"local": ctypes.RTLD_LOCAL, "global": ctypes.RTLD_GLOBAL}
    for argument in sys.argv[1:]:
        scope, file = argument.split(":", 1)
        print(*transports_of(ctypes.CDLL(file, modes[scope])), flush=True)


if __name__ == "__main__":
    main()
