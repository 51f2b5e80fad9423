#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills the lab's cache with fixed kernel releases, and prints them. The lab never fetches a series
# that its cache already has, so "--kernel 6.12" then boots the pinned release, not Debian's newest.
# It replaces other releases of these series, so give it a cache of its own.
# usage: CMSTRESS_LAB_CACHE=FOLDER pin.sh
# shellcheck source-path=SCRIPTDIR
set -u -o pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly EXIT_USAGE=2 EXIT_CANNOT_RUN=3
here=$(dirname "$(readlink -f "$0")")
: "${CMSTRESS_LAB_CACHE:?name a cache for the pinned kernels}"

# The first two are the last releases in Debian 12's main suite and in its backports, which take no
# more uploads. Its security suite would not do, since it keeps only its newest source package.
# The third queues MADs, and is from Debian 13's backports, which keep their older kernels.
readonly PINS=(6.1.0-50-amd64 6.12.95+deb12-amd64 7.3.8+deb13-amd64)
# The tests build modules for this series, so its release must also have headers and source.
readonly MODULE_SERIES=6.12

say() { echo "pin.sh: $*" >&2; }
leave() { exit "$1"; }
. "$here/../../src/lab/debian.sh"

series_of() { cut -d. -f1,2 <<<"$1"; }

# Prints the pin if apt has it, and otherwise the next newer release, which new uploads do not
# change either. A release for which modules are built must be of the pin's own Debian release,
# whose compiler made it.
nearest_release() {
	local pin=$1 series release
	series=$(series_of "$pin")
	for release in $(releases); do
		printf '%s\n' "$pin" "$release" | sort -VC || continue
		# Only the last pin may move on to a newer series.
		[[ $release == "$series".* || $pin == "${PINS[-1]}" ]] || continue
		if [[ $series == "$MODULE_SERIES" ]]; then
			[[ $release == *"+${pin#*+}" ]] || continue
			source_version "$release" "linux-source-$series" >/dev/null || continue
		fi
		echo "$release"
		return
	done
	return 1
}

# Finds the release to fetch for a pin, sets $release, and leaves $apt on the lists that have it.
find_release() {
	local of_host
	lists_update host
	of_host=$(nearest_release "$1")
	release=$of_host
	[[ $release != "$1" ]] || return 0
	lists_widen && release=$(nearest_release "$1")
	# The wider lists lack the security suite, so the host's own may have the nearer release.
	if [[ -n $of_host ]] && { [[ -z $release ]] || printf '%s\n' "$of_host" "$release" | sort -VC; }; then
		lists_update host
		release=$of_host
	fi
	[[ -n $release ]]
}

# fetch PIN FOLDER
fetch() (
	if ! find_release "$1"; then
		cat "$cache/apt/log" >&2
		say "apt finds neither $1 nor a later release"
		exit 1
	fi
	rm -rf "$cache/part" && mkdir "$cache/part" && cd "$cache/part" || exit
	download "linux-image-$release" >&2 && debs_unpack root ./*.deb || exit
	# A substitute is not stamped, since the pin's archive may only have been out of reach.
	[[ $release != "$1" ]] || echo "$1" >root/pin
	rm -rf "$2" && mv root "$2" && rm -rf "$cache/part"
)

cache_open || exit "$EXIT_CANNOT_RUN"
for pin in "${PINS[@]}"; do
	folder=$cache/$(series_of "$pin")
	grep -qsxF "$pin" "$folder/pin" || fetch "$pin" "$folder" || exit "$EXIT_CANNOT_RUN"
	release=$(basename "$folder"/lib/modules/*)
	if [[ $release == "$pin" ]]; then
		echo "--kernel ${folder##*/} is $release, as pinned"
	else
		echo "--kernel ${folder##*/} is $release: Debian has dropped $pin, so update tests/lab/pin.sh"
	fi
done
