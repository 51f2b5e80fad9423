# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The lab's command line.
# shellcheck shell=bash disable=SC2034 # the other lab files read what is set here

readonly DEFAULT_KERNEL=6.12 DEFAULT_MATRIX=6.1,6.12
# x86 takes 2047 characters, and the lab needs some of them.
readonly LONGEST_APPEND=1700
kernels=() client_kernel='' server_kernel='' server_args=''
client_script='' server_script='' logs='' accel=auto device=rxe clock=real append=''
guests=0 cpus=0 memory=4096 timeout=0 shell=0 matrix=0 bisect=0 debug=0
disturb='' disturb_seed='' coverage='' coverage_patch=''
compared=() repeats=6 table_options=()
arguments=()
# The options that --matrix and --compare pass on to each lab that they start.
common_options=()

usage() {
	cat <<END
Usage: cmstress-lab [lab options] [--] [cmstress arguments]
Runs cmstress between QEMU guests with real kernels. It needs no RDMA hardware.

Examples:
  cmstress-lab verify --all                 qualify a kernel: every kind of test
  cmstress-lab --kernel ~/linux verify      test your build tree's conformance
  cmstress-lab -c 3000 --drop drep=10%      make 3000 connections, with loss
  cmstress-lab --debug verify --explore 5m  look for new bugs, with KASAN

Options, with their defaults in parentheses (see cmstress-lab(1) for more):
  --kernel K            a Debian series ($DEFAULT_KERNEL), latest, or the path of a build
                        tree, an image, a .deb or a folder of them
  --client-kernel K     the kernel of the client, which is the first guest
  --server-kernel K     the kernel of the servers, which are the other guests
  --debug               build and boot the series with KASAN, lockdep and gcov
  --append ARGS         add to the kernel's command line
  --device rxe|siw|ib   Soft-RoCE (rxe), software iWARP or emulated InfiniBand
  --server-args ARGS    more cmstress options for the servers
  --guests N            number of guests, from 1 to 16 (2)
  --cpus N              processors in each guest (1; 2 when exploring calls)
  --memory MIB          memory of each guest (4096)
  --accel MODE          kvm, tcg for emulation, or auto (auto)
  --clock real|counted  counted: repeatable times, on one emulated guest (real)
  --timeout T           fail a run that lasts longer (none; 30m with --bisect)
  --script FILE         run FILE in every guest, in place of cmstress
  --client-script FILE  run FILE in place of the client
  --server-script FILE  run FILE in place of the servers
  --shell               open a shell in the client's guest
  --logs DIR            keep the kernel and server logs in DIR
  --disturb KINDS       disrupt the guests at random moments: all, or some of
                        device,address,neighbour,link,netns,kill,memory
  --disturb-seed N      the seed for --disturb (that of --seed, or random)
  --coverage DIR        add up the kernel's line coverage in DIR
  --coverage-patch FILE also list the lines of this patch that did not run
  --matrix              run each client/server pair of --kernel A,B ($DEFAULT_MATRIX)
  --compare OLD,NEW     run two kernels in turn, and compare their results
  --repeats N           with --compare: the number of runs of each kernel (6)
  --rows ROWS           with --compare: the rows of the table to show and test
  --tolerance P%        with --compare: how much a time or retry count may grow
  --bisect              use the exit codes that 'git bisect run' expects
  --help, --version
END
}

is_series() { [[ $1 =~ ^([0-9]+\.[0-9]+|latest)$ ]]; }

is_exploring() { [[ " ${arguments[*],,} " == *' --explore'[\ =]* ]]; }

# whole_number OPTION VALUE MIN MAX sets $number.
whole_number() {
	if [[ ! $2 =~ ^[0-9]{1,9}$ ]] || ((10#$2 < $3 || 10#$2 > $4)); then
		die "$EXIT_USAGE" "$1 takes a whole number from $3 to $4, not '$2'"
	fi
	number=$((10#$2))
}

set_timeout() {
	local -A seconds=([s]=1 [m]=60 [h]=3600)
	[[ ${1,,} =~ ^\ *([0-9]{1,7})\ *([smh]?)\ *$ ]] ||
		die "$EXIT_USAGE" "--timeout takes a time such as 90, 90s, 10m or 1h, not '$1'"
	timeout=$((10#${BASH_REMATCH[1]} * ${seconds[${BASH_REMATCH[2]:-s}]}))
}

option_set() {
	local list number
	case $1 in
	--kernel)
		if [[ -e $2 ]]; then list=("$2"); else IFS=', ' read -ra list <<<"$2"; fi
		kernels+=("${list[@]}")
		return
		;;
	--logs)
		mkdir -p -- "$2" || die "$EXIT_USAGE" "cannot make the folder $2 for --logs"
		logs=$2
		return
		;;
	--compare)
		IFS=, read -ra compared <<<"$2"
		((${#compared[@]} == 2)) || die "$EXIT_USAGE" "--compare takes two kernels, as in 6.1,6.12"
		return
		;;
	--rows | --tolerance) table_options+=("$1" "$2") && return ;;
	--repeats) whole_number "$1" "$2" 1 200 && repeats=$number && return ;;
	--clock)
		clock=${2,,}
		[[ $clock =~ ^(real|counted)$ ]] || die "$EXIT_USAGE" "--clock takes real or counted, not '$2'"
		;;
	--append)
		append+=" $2"
		[[ $2 != *[[:cntrl:]]* ]] || die "$EXIT_USAGE" "--append takes one line of kernel parameters"
		((${#append} <= LONGEST_APPEND)) ||
			die "$EXIT_USAGE" "--append takes at most $LONGEST_APPEND characters, since a kernel cuts off a longer command line"
		;;
	--disturb) disturb_set "$2" ;;
	--disturb-seed) whole_number "$1" "$2" 0 999999999 && disturb_seed=$number ;;
	--coverage)
		[[ -n $2 ]] || die "$EXIT_USAGE" '--coverage takes a folder'
		coverage=$(readlink -m -- "$2")
		;;
	--coverage-patch)
		[[ -f $2 && -r $2 ]] || die "$EXIT_USAGE" "cannot read the patch $2"
		grep -q '^@@ -' -- "$2" || die "$EXIT_USAGE" "$2 is not a unified diff"
		coverage_patch=$(readlink -f -- "$2")
		;;
	--client-kernel) client_kernel=$2 ;;
	--server-kernel) server_kernel=$2 ;;
	--server-args) server_args=$2 ;;
	--guests) whole_number "$1" "$2" 1 16 && guests=$number ;;
	--cpus) whole_number "$1" "$2" 1 64 && cpus=$number ;;
	--memory) whole_number "$1" "$2" 256 1048576 && memory=$number ;;
	--timeout) set_timeout "$2" ;;
	--accel)
		accel=${2,,}
		[[ $accel =~ ^(auto|kvm|tcg)$ ]] ||
			die "$EXIT_USAGE" "--accel takes auto, kvm or tcg, not '$2'"
		;;
	--device)
		device=${2,,}
		[[ $device =~ ^(rxe|siw|ib)$ ]] || die "$EXIT_USAGE" "--device takes rxe, siw or ib, not '$2'"
		;;
	--*script)
		[[ -f $2 && -r $2 ]] || die "$EXIT_USAGE" "cannot read the script $2"
		[[ $1 == --server-script ]] || client_script=$(readlink -f -- "$2")
		[[ $1 == --client-script ]] || server_script=$(readlink -f -- "$2")
		;;
	esac
	common_options+=("$1" "$2")
}

options_parse() {
	local word
	local valued='^--((client-|server-)?(kernel|script)|server-args|append|device|guests|cpus|memory|accel|clock|compare|timeout|logs)$'
	valued+='|^--(disturb(-seed)?|coverage(-patch)?)$'
	# Look for --bisect first, since it changes the exit status of a mistake in any other
	# option.
	for word; do
		[[ $word == -- ]] && break
		[[ $word == --bisect ]] && bisect=1 timeout=1800
		# Without --compare, these options go to cmstress, whose sweep also has --repeats.
		[[ ${word%%=*} == --compare ]] && valued+='|^--(repeats|rows|tolerance)$'
	done
	while (($#)); do
		if [[ $1 =~ $valued ]]; then
			(($# > 1)) || die "$EXIT_USAGE" "$1 needs a value"
			option_set "$1" "$2"
			shift
		elif [[ ${1%%=*} =~ $valued ]]; then
			option_set "${1%%=*}" "${1#*=}"
		else
			case $1 in
			--shell) shell=1 ;;
			--matrix) matrix=1 ;;
			--debug) debug=1 common_options+=(--debug) ;;
			--bisect) ;;
			-h | --help) usage && exit 0 ;;
			--version) echo "cmstress-lab $LAB_VERSION" && exit 0 ;;
			--) arguments+=("${@:2}") && break ;;
			*) arguments+=("$1") ;;
			esac
		fi
		shift
	done
	if [[ $clock == counted ]]; then
		# The counted clock leaps ahead whenever its guest is idle, so that guest cannot
		# wait for another.
		[[ $guests -le 1 && $cpus -le 1 && $accel != kvm ]] ||
			die "$EXIT_USAGE" "--clock counted needs one emulated guest with one processor:" \
				"leave out --guests, --cpus and --accel kvm"
		guests=1 cpus=1 accel=tcg
	fi
	((guests)) || guests=2
	if ((!cpus)); then
		cpus=1
		# Most races between calls need two of them to run at the same moment.
		if is_exploring && [[ $(engine_among "${arguments[@]}") == rdmacm ]]; then cpus=2; fi
	fi
	if ((${#compared[@]})); then
		[[ -z ${kernels[*]}$client_kernel$server_kernel$client_script$server_script && $shell$matrix == 00 ]] ||
			die "$EXIT_USAGE" "--compare cannot be combined with another kernel option, a script, --shell or --matrix"
		[[ ! " ${arguments[*]}" =~ \ (--json|--check-usage|--dry-run|verify|sweep|doctor|watch|report|compare|timeouts)( |=|$) ]] ||
			die "$EXIT_USAGE" "--compare needs a plain run: leave out ${BASH_REMATCH[1]}. To keep each run's JSON result, give --logs"
		kernels=("${compared[@]}")
	elif ((matrix)); then
		[[ -z $client_kernel$server_kernel && $shell == 0 ]] ||
			die "$EXIT_USAGE" "--matrix takes its kernels from --kernel: leave out --client-kernel, --server-kernel and --shell"
		((${#kernels[@]})) || IFS=, read -ra kernels <<<"$DEFAULT_MATRIX"
	elif ((${#kernels[@]} > 1)); then
		die "$EXIT_USAGE" "several kernels need --matrix: add it, or give --kernel only one"
	fi
	: "${client_kernel:=${kernels[0]:-$DEFAULT_KERNEL}}" "${server_kernel:=${kernels[0]:-$DEFAULT_KERNEL}}"
	for word in "${kernels[@]}" "$client_kernel" "$server_kernel"; do
		is_series "$word" || [[ -e $word ]] ||
			die "$EXIT_USAGE" "kernel '$word' is not a series such as $DEFAULT_KERNEL, latest, or a path that exists"
	done
}
