# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# On some kernels this case hangs the device, so it has a boot to itself.
# shellcheck shell=bash source-path=SCRIPTDIR
. "$SOURCE_DIR/tests/lab/parts/routes.sh"
lose_route unaddressed may-stick
