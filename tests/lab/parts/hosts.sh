# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Hosts on which RDMA cannot work, or not as planned: a case for each row of the tables in src/check.
# shellcheck shell=bash disable=SC2016,SC2154 # the filters are for jq, and lib.sh sets the rest

# apart NAME SETUP [OPTION...]: doctor, in a mount namespace that SETUP has changed.
apart() { keep "$1" unshare -m bash -c "$2 && exec cmstress doctor -q \"\$@\"" - "${@:3}"; }
cover() { echo "busybox mount -t tmpfs none $1"; }

apart hidden "$(cover /dev/infiniband)"
expect hidden 'a container without the device nodes' 3 'said("rxe0 exists, but its device node /dev/infiniband/uverbs0 is hidden.*--device") and (said("rdma link add") | not)'
mv /dev/infiniband/rdma_cm /dev/rdma_cm
keep half-hidden cmstress -s server
mv /dev/rdma_cm /dev/infiniband
expect half-hidden '... or with only the verbs node' 3 'said("its device node /dev/infiniband/rdma_cm is hidden")'
apart no-provider "$(cover /etc/libibverbs.d)"
expect no-provider 'a missing provider' 3 'said("rxe0 exists, but libibverbs has no provider.*ibverbs-providers")'
apart no-uverbs "$(cover /sys/class/infiniband_verbs) && $(cover /dev/infiniband)"
expect no-uverbs 'a kernel that shows no verbs' 3 'said("modprobe ib_uverbs")'
# Keep the kernel from loading the module again on demand.
echo /bin/false >/proc/sys/kernel/modprobe
modprobe -r rdma_ucm
keep no-ucm cmstress doctor -q
echo /run/bin/modprobe >/proc/sys/kernel/modprobe
modprobe rdma_ucm
expect no-ucm 'rdma_ucm that is not loaded' 3 'said("has no rdma_cm interface for programs. Fix: run .modprobe rdma_ucm")'

keep namespace unshare -n bash -c 'ip link add veth0 type veth peer name veth1 && ip address add 198.51.100.1/24 dev veth0 && ip link set veth0 up && cmstress doctor -q'
expect namespace 'a network namespace with only a veth' 3 'said("rxe0:1 has the address 192.0.2.1 in another network namespace")'

# The old devices controller needs no BPF program to set up.
busybox mount -t cgroup2 none /sys/fs/cgroup
mkdir /run/devices && busybox mount -t cgroup -o devices none /run/devices && mkdir /run/devices/job
echo 'c 231:* rw' >/run/devices/job/devices.deny
keep filtered bash -c 'echo $$ >/run/devices/job/cgroup.procs && exec cmstress doctor -q'
expect filtered 'a service that may not open the nodes' 3 'said("this control group may not open /dev/infiniband/uverbs0.*DeviceAllow=")'
echo '+rdma +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
# confined NAME FILE LIMIT ARGUMENT...: cmstress, in a group below one that has the limit.
confined() {
	mkdir -p "/sys/fs/cgroup/$1/job" && echo "$3" >"/sys/fs/cgroup/$1/$2"
	keep "$1" bash -c "echo \$\$ >/sys/fs/cgroup/$1/job/cgroup.procs && exec cmstress \"\$@\"" - "${@:4}"
}
confined handles rdma.max 'rxe0 hca_handle=0' doctor -q
expect handles 'a control group with no RDMA handles' 3 'said("control group /handles has no hca_handle left")'
confined objects rdma.max 'rxe0 hca_object=20' -s server -c 30 -C 0 --timewait skip --json objects.json
expect objects '... or few objects, before and after they run out' 1 '.outcomes.resource_error > 0 and said("warning: client guest1: rdma cgroup: there is room for 20 of 34")
	and said("The client guest1 hit a limit: hca_object in rdma.max of the control group /objects")'
confined memory memory.max 64M doctor -q -c 10000
expect memory "a control group's memory" 0 'said("memory cgroup: .* is left under memory.max of /memory")'
confined tasks pids.max 8 doctor -q --workers 16
expect tasks "a control group's tasks" 0 'said("pids cgroup: there is room for 7 of 18 threads")'
keep space bash -c 'ulimit -v 400000 && exec cmstress doctor -q -c 300 -S 1000000'
expect space 'an address space too small for the buffers' 3 'said("FAIL address space: the limit is 391 MiB")'

# A second rail at each end.
rdma link add rxe1 type rxe netdev eth1
keep one-sided cmstress doctor -q -s server -b rxe1
expect one-sided 'ends on different rails' 3 'said("rails: 203.0.113.1 is on eth1, but the other end.s 192.0.2.2 is in the subnet of eth0")'
lab-rsh server rdma link add rxe1 type rxe netdev eth1
run rail -b rxe1 -c 2 --timewait skip
expect rail "the server offers the port on the client's rail" 0 '[.devices[] | .name + " " + .address] == ["rxe1 203.0.113.1", "rxe1 203.0.113.2"]'
lab-rsh server rdma link del rxe1

ip address flush dev eth1
keep unaddressed cmstress doctor -q -b rxe1
expect unaddressed 'a port with no address' 3 'said("rxe1:1 is up, but its interface has no IP address")'
ip link set eth1 down
keep down cmstress -s server -b rxe1
expect down 'a port that is down, at the host that it is down at' 3 'said("^cmstress: client guest1: the RDMA port rxe1:1 is down")'
ip link set eth1 up
ip address add 203.0.113.1/24 dev eth1
rdma link del rxe1

ip address add 192.0.2.101/24 dev eth1 metric 50
echo 0 >/proc/sys/net/ipv4/conf/all/arp_ignore
keep flux cmstress doctor -q --no-probe -s server
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
keep no-flux cmstress doctor -q --no-probe -s server
ip address del 192.0.2.101/24 dev eth1
expect flux 'two interfaces in one subnet' 0 'said("ARP flux: eth0 and eth1 are in one subnet.*arp_ignore=1")'
expect no-flux '... which the fix silences' 0 '$text == ""'

ip address add 192.0.2.2/32 dev eth1
keep clash cmstress doctor -q -s guest2-admin -b rxe0
ip address del 192.0.2.2/32 dev eth1
expect clash 'an address that both hosts have' 3 'said("duplicate address: the server.s 192.0.2.2 is also on the client.s eth1")'

# No software device has an InfiniBand port, so sysfs is made to show one.
ports=/sys/class/infiniband/rxe0/ports
apart unmanaged "$(cover $ports) && mkdir $ports/1 && echo '2: INIT' >$ports/1/state && echo InfiniBand >$ports/1/link_layer" -b 198.51.100.0/24
expect unmanaged 'a port that sysfs shows waiting for a subnet manager' 3 'said("no subnet manager has made it active. Fix: start opensm")'

serve watched
cmstress watch -s "server:$port" --interval 200ms --timewait skip --json /dev/shm/watch.json >watch.out 2>&1 &
client=$!
last_is() { tail -n 1 watch.out | grep -q " $1: "; }
within 60 last_is pass && lab-rsh server kill "$server" && within 60 last_is FAIL
serve restarted -p "$port"
within 60 last_is pass
kill "$client"
collect watch
expect watch "watch shows pass, fail, pass across a server's restart" 143 'said("pass: 4 of 4 ok.* FAIL: .* pass: 4 of 4 ok")'
