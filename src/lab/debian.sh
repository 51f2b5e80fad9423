# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills the cache with Debian's kernels, and builds modules for them, such as the siw that they lack.
# apt is given private package lists, so it needs no root and changes nothing on the host.
# shellcheck shell=bash

readonly CACHE=${CMSTRESS_LAB_CACHE:-${XDG_CACHE_HOME:-${HOME:-/var/tmp}/.cache}/cmstress-lab}
readonly DEBIAN_SUITES=(oldoldstable oldstable{,-backports} stable{,-backports} testing unstable)
readonly DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# debs_unpack DIR FILE...: gives DIR the boot and lib/modules of an installed kernel.
debs_unpack() {
	local file release
	for file in "${@:2}"; do dpkg-deb -x "$file" "$1" || return; done
	mkdir -p "$1/boot"
	[[ -d $1/lib ]] || ln -s usr/lib "$1/lib"
	release=$(find "$1/lib/modules" -mindepth 1 -maxdepth 1 -printf '%f\n' 2>/dev/null | sort -V | tail -n 1)
	# Recent packages keep the image among the modules.
	file=lib/modules/$release/vmlinuz
	[[ ! -e $1/$file ]] || ln -sf "../$file" "$1/boot/vmlinuz-$release"
	[[ -e $1/boot/vmlinuz-$release && -e $1/lib/modules/$release/modules.order ]] &&
		depmod -b "$1" "$release"
}

# lists_update NAME [SETTING...]: from here on, $apt points apt at these lists.
lists_update() {
	local folder=$cache/apt/$1
	mkdir -p "$folder/lists/partial" || return
	apt=(-qq -c "$folder/apt.conf")
	cat >"$folder/apt.conf" <<EOF
Dir::State::Lists "$folder/lists"; Dir::State::Status "/dev/null";
Dir::Cache "$folder"; Dir::Cache::PkgCache "packages.bin"; Dir::Cache::SrcPkgCache "";
APT::Sandbox::User "$(id -un)"; Acquire::Languages "none"; Acquire::Retries "1";
APT::Get::AllowUnauthenticated "false"; Acquire::AllowInsecureRepositories "false";
#clear APT::Update;
#clear APT::Default-Release;
${*:2}
EOF
	# One source that fails must not hide the others. apt uses no list that it cannot verify.
	apt-get "${apt[@]}" update >>"$cache/apt/log" 2>&1 || :
}

# Moves on from the host's own sources to every suite of its Debian mirror.
lists_widen() {
	local mirror suite sources=$cache/apt/debian.list
	# shellcheck disable=SC2016 # for apt to expand
	read -r mirror < <(apt-get "${apt[@]}" indextargets --format '$(REPO_URI)' 'Label: Debian') ||
		return
	for suite in "${DEBIAN_SUITES[@]}"; do
		echo "deb [arch=amd64 target=Packages signed-by=$DEBIAN_KEYRING] $mirror $suite main"
	done >"$sources"
	lists_update debian "Dir::Etc::SourceList \"$sources\"; Dir::Etc::SourceParts \"/dev/null\";"
}

# Sets $cache, and takes the lock that keeps two labs from fetching at once. The lock is held until
# the shell exits, so call this in a subshell.
cache_open() {
	mkdir -p "$CACHE/apt" && cache=$(readlink -f "$CACHE") && exec 9>"$cache/lock" && flock 9 &&
		: >"$cache/apt/log"
}

# Prints the releases of the plain amd64 flavour that apt can see, oldest first.
releases() {
	apt-cache "${apt[@]}" pkgnames linux-image- |
		sed -nE 's/^linux-image-([0-9]+\.[0-9]+\.([0-9.+-]|deb|bpo)+-amd64)$/\1/p' | sort -V
}

# Prints the newest release of a series, and fails if there is none.
release_of() { releases | grep "^${1/./\\.}\." | tail -n 1; }

# download PACKAGE [OTHER...]: into the current folder, with the parts that PACKAGE is split into.
download() {
	local parts
	mapfile -t parts < <(apt-cache "${apt[@]}" depends "$1" |
		sed -nE 's/^ *Depends: (linux-(base|binary|modules|headers|kbuild)-[0-9].*)/\1/p')
	apt-get "${apt[@]}" download "$@" "${parts[@]}"
}

# debian_fetch SERIES|latest. The host's own suite comes first: its compiler can build siw for it.
debian_fetch() (
	local series=$1 release
	cache_open || exit "$EXIT_CANNOT_RUN"
	[[ $series != latest && -d $cache/$series ]] && exit
	say "looking for Debian's $series kernel"
	lists_update host
	if ! release=$(release_of "$series"); then
		if ! lists_widen || [[ -z $(releases) ]]; then
			cat "$cache/apt/log" >&2
			say "apt reaches no Debian mirror, so no kernel can be fetched: check the network, or give --kernel PATH"
			exit "$EXIT_CANNOT_RUN"
		fi
		[[ $series != latest ]] || series=$(releases | tail -n 1 | cut -d. -f1,2)
		if ! release=$(release_of "$series"); then
			cat "$cache/apt/log" >&2
			say "Debian has no $series kernel. It has $(releases | cut -d. -f1,2 | uniq | xargs)"
			exit "$EXIT_USAGE"
		fi
	fi
	if [[ ! -d $cache/$series ]]; then
		say "fetching $release into $cache/$series"
		rm -rf "$cache/part" && mkdir "$cache/part" && cd "$cache/part" &&
			download "linux-image-$release" && debs_unpack root ./*.deb &&
			mv root "$cache/$series" && rm -rf "$cache/part" || exit "$EXIT_CANNOT_RUN"
	fi
	[[ $1 != latest ]] || ln -sfn "$series" "$cache/latest" || exit "$EXIT_CANNOT_RUN"
)

# debian_kernel SERIES|latest: makes sure that it is in the cache. latest is a link, good for a day.
debian_kernel() {
	if [[ ! -d $CACHE/$1 ]]; then
		debian_fetch "$1" || leave $?
	elif [[ $1 == latest && -n $(find "$CACHE/latest" -maxdepth 0 -mtime +0) ]]; then
		debian_fetch latest || { say 'the latest kernel could not be updated: keeping the cached one' && touch -h "$CACHE/latest"; }
	fi
}

# Prints the version of a release's headers, if its source has the same one.
source_version() {
	local version
	version=$(apt-cache "${apt[@]}" show "linux-headers-$1" | sed -n '/^Version: /{s///p;q}')
	apt-cache "${apt[@]}" show "$2=$version" | grep -c ^Version >/dev/null && echo "$version"
} 2>/dev/null

# sources_fetch ROOT RELEASE FOLDER, with the cache open. Gives the current folder a cached kernel's
# headers, and that FOLDER of its source, without the leading folders.
sources_fetch() {
	local deb version source=linux-source-${1##*/}
	lists_update host
	if ! version=$(source_version "$2" "$source"); then
		if ! lists_widen || ! version=$(source_version "$2" "$source"); then
			cat "$cache/apt/log" >&2
			say "apt finds no headers and source for $2. If Debian has a newer release of that series," \
				"delete $1 so that the lab fetches it"
			return 1
		fi
	fi
	download "linux-headers-$2" "$source=$version" || return
	for deb in ./*.deb; do dpkg-deb -x "$deb" . || return; done
	tar -xf "usr/src/$source.tar.xz" --transform "s|^$source/${3%/*}/||" "$source/$3" &&
		sed -i "s| /usr/src/| $PWD/usr/src/|" "usr/src/linux-headers-$2/Makefile" &&
		rm ./*.deb "usr/src/$source.tar.xz"
}

# core_sources SERIES: opens the cache, sets $kernel to the release, and enters a folder that keeps
# its headers and, as core, its drivers/infiniband/core. The tests build their modules there.
core_sources() {
	debian_kernel "$1"
	cache_open || return
	kernel=$(basename "$cache/$1"/lib/modules/*)
	mkdir -p "$cache/seeded/$kernel" && cd "$cache/seeded/$kernel" || return
	[[ ! -e fetched ]] || return 0
	say "fetching the source of $kernel"
	rm -rf usr core ./*.deb
	sources_fetch "$cache/$1" "$kernel" drivers/infiniband/core && touch fetched
}

# kbuild TREE FOLDER/NAME.ko [SETTING...]: builds a module under the current folder.
kbuild() {
	MAKEFLAGS='' make -C "$1" -j"$(nproc)" M="$PWD/${2%/*}" CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" \
		modules >log 2>&1 && strip -g "$2" && return
	tail -n 8 log >&2
	return 1
}

# module_make RELEASE FOLDER/NAME.ko [SETTING...]: kbuild, with the headers that sources_fetch has
# put in the current folder.
module_make() {
	kbuild "usr/src/linux-headers-$1" "$2" CC=gcc "${@:3}" && return
	say "this host cannot build ${2##*/} for $1. Install make, libelf, and a gcc and" \
		"libc as new as those of the kernel's Debian release"
	return 1
}

has_siw() { modinfo -b "$1" -k "$2" siw >/dev/null 2>&1; }

# debian_siw ROOT RELEASE SCRATCH: adds siw to a cached kernel that lacks it.
debian_siw() (
	has_siw "$1" "$2" && exit
	cache_open || exit
	has_siw "$1" "$2" && exit
	say "building siw for $2"
	mkdir "$3" && cd "$3" && sources_fetch "$1" "$2" drivers/infiniband/sw/siw &&
		module_make "$2" siw/siw.ko CONFIG_RDMA_SIW=m || exit
	install -D -m 644 siw/siw.ko "$1/lib/modules/$2/updates/siw.ko" && depmod -b "$1" "$2" && rm -rf "$3"
)
