#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prints the path of promtool. Debian 12 ships it only with the Prometheus server, which
# would start if it were installed, so it is unpacked into FOLDER instead. Debian 13 has it apart.
# usage: promtool.sh FOLDER
set -eu
command -v promtool && exit
if [ ! -x "$1/promtool" ]; then
	mkdir -p "$1"
	work=$(mktemp -d "$1/promtool.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	package=$(apt-cache search --names-only '^promtool$' | cut -d' ' -f1)
	(cd "$work" && apt-get download -qq "${package:-prometheus}" >&2 && dpkg-deb -x ./*.deb .)
	mv "$work/usr/bin/promtool" "$1/promtool"
fi
echo "$1/promtool"
