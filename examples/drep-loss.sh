#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Loses every tenth DREP, and counts each connection's resent DREQs exactly.
# Needs Soft-RoCE, and root at both ends.
# usage: drep-loss.sh SERVER [CONNECTIONS]
set -eu

cmstress -s "${1:?usage: drep-loss.sh SERVER [CONNECTIONS]}" -c "${2:-3000}" \
	--drop drep=10% --trace --csv drep-loss.csv
