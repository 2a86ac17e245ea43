#!/bin/sh
# Generates ./configure in a checkout. A release tarball already has it.
set -eu
cd "$(dirname "$0")"
autoreconf --install
