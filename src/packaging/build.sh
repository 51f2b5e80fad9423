#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds packages from a release tarball and nothing else, into the current folder.
# usage: build.sh deb|rpm VERSION    as "make deb" and "make rpm" do
set -eu
name=cmstress-$2 here=$PWD work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset MAKEFLAGS MAKELEVEL
tar -xf "$name.tar.gz" -C "$work"
cd "$work/$name"

if [ "$1" = deb ]; then
	cp -R src/packaging/debian .
	printf 'cmstress (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' "$2" "$2" \
		"$(sed -n 's/^Maintainer: //p' debian/control)" "$(date -R -r configure)" >debian/changelog
	dpkg-buildpackage --build=binary --no-sign
	mv ../*.deb "$here"
else
	# Where rpm is not the system's own, it cannot know what is installed.
	rpm -q rpm >/dev/null 2>&1 || set -- "$1" "$2" --nodeps
	rpmbuild -bb --define "cmstress_version $2" ${3:+"$3"} --define "_topdir $work" \
		--define "_sourcedir $here" src/packaging/cmstress.spec
	mv "$work"/RPMS/*/*.rpm "$here"
fi
