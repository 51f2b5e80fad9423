#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fails a pipeline if connections fail, are retried or are slow, and leaves JUnit XML.
# usage: ci-gate.sh SERVER [CONNECTIONS] [P99]
set -eu

cmstress -q -s "${1:?usage: ci-gate.sh SERVER [CONNECTIONS] [P99]}" -c "${2:-3000}" \
	--deadline 10m --require 'ok==100%' --require 'retries.total==0' \
	--require "connect.p99<${3:-50ms}" --junit cmstress.xml --json cmstress.json
