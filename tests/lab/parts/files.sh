# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The shared folder, through which the other parts watch the server's logs.
# shellcheck shell=bash

exec {log}>growing.log
echo first >&"$log"
echo second >&"$log"
lab-rsh server cat growing.log >seen.out
exec {log}>&-
check 'the other guest reads at once what is written to a file that stays open' test "$(<seen.out)" = $'first\nsecond'
