# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Turns a --kernel value into a folder with vmlinuz, release, root (which holds lib/modules),
# initrd, and the parameters that this kernel needs.
# shellcheck shell=bash

# What it takes to reach the host's files. Other modules load from there.
readonly BOOT_MODULES=(virtio_pci virtio_console 9pnet_virtio 9p)

# kernel_link IMAGE RELEASE ROOT DIR
kernel_link() {
	[[ -r $1 ]] || die "$EXIT_CANNOT_RUN" "cannot read the kernel image $1"
	ln -s "$1" "$4/vmlinuz"
	echo "$2" >"$4/release"
	[[ -e $4/root ]] || ln -s "$3" "$4/root"
}

kernel_from_root() {
	local image
	image=$(find "$1/boot" -name 'vmlinuz-*' 2>/dev/null | sort -V | tail -n 1)
	[[ -n $image ]] ||
		die "$EXIT_USAGE" "$1 holds no kernel build tree, kernel packages or boot/vmlinuz-*"
	kernel_link "$image" "${image##*/vmlinuz-}" "$1" "$2"
}

# Prints what the file names of one kernel's packages share: its release and version.
deb_kernel() { sed -E 's/^linux-[a-z]+-(unsigned-|extra-)?//; s/-unsigned_/_/' <<<"${1##*/}"; }

# A folder's packages, or one package and those of the same kernel that lie beside it.
kernel_from_debs() {
	local folder=$1 debs=() file
	[[ -d $1 ]] || folder=$(dirname "$1") debs=("$1")
	for file in "$folder"/linux-{image,base,binary,modules}-{,unsigned-,extra-}[0-9]*.deb; do
		[[ -f $file && $file != "$1" && ${file##*/} != *-dbg_* ]] || continue
		if [[ $(deb_kernel "$file") == "$(deb_kernel "${debs[0]-$file}")" ]]; then
			debs+=("$file")
		elif [[ -d $1 ]]; then
			die "$EXIT_USAGE" "$1 has the packages of several kernels: name one package"
		fi
	done
	debs_unpack "$2/root" "${debs[@]}" ||
		die "$EXIT_USAGE" "$1 is not a whole kernel: put the packages of its image and its modules in one folder"
	kernel_from_root "$2/root" "$2"
}

# The boot header points at a version string, 512 bytes further on.
kernel_from_image() {
	local at release root
	[[ $(dd if="$1" bs=1 skip=514 count=4 status=none | tr -d '\0') == HdrS ]] ||
		die "$EXIT_USAGE" "$1 is not an x86 kernel image (bzImage)"
	at=$(od -An -tu2 -j526 -N2 "$1")
	read -r release _ < <(dd if="$1" bs=1 skip=$((at + 512)) count=128 status=none | tr '\0' ' ')
	root=$(dirname "$(dirname "$1")")
	[[ -d $root/lib/modules/$release ]] || root=/
	kernel_link "$1" "$release" "$root" "$2"
}

is_tree() { [[ -e $1/.config || -e $1/Kbuild ]]; }

# Links the tree's modules into place, which writes nothing in the tree.
kernel_from_tree() {
	local release modules module
	[[ -r $1/arch/x86/boot/bzImage && -r $1/include/config/kernel.release ]] ||
		die "$EXIT_CANNOT_RUN" "$1 has no arch/x86/boot/bzImage: build it first"
	release=$(<"$1/include/config/kernel.release")
	modules=$2/root/lib/modules/$release
	mkdir -p "$modules/kernel"
	cp "$1"/modules.builtin* "$modules" 2>/dev/null
	sed 's/\.o$/.ko/' "$1/modules.order" 2>/dev/null | while read -r module; do
		ln -sf "$1/$module" "$modules/kernel/"
	done
	depmod -b "$2/root" "$release" 2>/dev/null
	kernel_link "$1/arch/x86/boot/bzImage" "$release" "$2/root" "$2"
}

initrd_build() {
	local stage=$1/initrd.d verb module name busybox
	busybox=$(command -v busybox)
	! ldd "$busybox" >/dev/null 2>&1 ||
		die "$EXIT_CANNOT_RUN" "$busybox is not static: install busybox-static"
	mkdir -p "$stage"/{bin,dev,proc,host,modules}
	cp "$busybox" "$stage/bin/busybox"
	install -m 755 "$LAB_DIR/init" "$stage/init"
	: >"$stage/modules/order"
	while read -r verb module _; do
		[[ $verb == insmod ]] || continue
		name=${module##*/}
		name=${name%%.ko*}.ko
		[[ -e $stage/modules/$name ]] && continue
		case $module in
		*.xz) xz -dc "$module" ;;
		*.zst) zstd -qdc "$module" ;;
		*.gz) gzip -dc "$module" ;;
		*) cat "$module" ;;
		esac >"$stage/modules/$name" || die "$EXIT_CANNOT_RUN" "cannot unpack $module"
		echo "$name" >>"$stage/modules/order"
	done < <(modprobe -C /dev/null -d "$1/root" -S "$(<"$1/release")" --show-depends \
		-qa "${BOOT_MODULES[@]}")
	(cd "$stage" && find . | cpio --quiet -o -H newc -R 0:0) >"$1/initrd" ||
		die "$EXIT_CANNOT_RUN" "cannot write the initramfs in $1"
}

# kernel_prepare KERNEL DIR
kernel_prepare() {
	local path
	if ((debug)) && is_series "$1"; then
		debug_prepare "$1"
		set -- "$debug_path" "$2"
	fi
	mkdir "$2"
	path=$(readlink -f -- "$1")
	debug_parameters "$path" >"$2/parameters"
	if is_series "$1"; then
		debian_kernel "$1"
		path=$(readlink -f "$CACHE/$1")
		kernel_from_root "$path" "$2"
		[[ $device != siw ]] || debian_siw "$path" "$(<"$2/release")" "$2/siw" ||
			die "$EXIT_CANNOT_RUN" "cannot build siw for kernel $1: use another series, or a build tree with CONFIG_RDMA_SIW"
	elif is_tree "$path"; then
		kernel_from_tree "$path" "$2"
	elif [[ -f $path && $path == *.deb ]] ||
		[[ ! -d $path/boot && -n $(find "$path" -maxdepth 1 -name 'linux-*.deb') ]]; then
		kernel_from_debs "$path" "$2"
	elif [[ -d $path ]]; then
		kernel_from_root "$path" "$2"
	else
		kernel_from_image "$path" "$2"
	fi
	[[ $device != ib ]] || ib_module "$1" "$path" "$2"
	initrd_build "$2"
}
