# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The shared folder, through which the other parts watch the server's logs.
# shellcheck shell=bash

exec {log}>growing.log
echo first >&"$log"
echo second >&"$log"
lab-rsh server cat growing.log >seen.out
exec {log}>&-
check 'the other guest reads at once what is written to a file that stays open' test "$(<seen.out)" = $'first\nsecond'

for writer in 1 2 3; do
	for line in {1..100}; do echo "$writer $line"; done >>appended.log &
done
wait
check 'programs that append to one file lose no line, and add none' test "$(wc -l <appended.log) $(sort -u appended.log | wc -l)" = '300 300'
