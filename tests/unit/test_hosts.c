// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lists of hosts, in each format that --hosts reads. */
#include "plan/hosts.h"
#include "unit.h"

static void a_hosts_file_may_be_untidy(void **state)
{
	static const char text[] =
		"\xef\xbb\xbf# all\r\n\r\n a "
		"slots=4\r\nb:7000#x\n[2001:db8::1]:7001\nA\nc:4\tifhn=x\nfe80::1%eth0";
	struct hosts hosts = { 0 };
	char found[128] = "";
	struct error err;

	assert_int_equal(hosts_add_file_text(&hosts, text, strlen(text), &err), 0);
	for (size_t i = 0; i < hosts.count; i++)
		text_append(found, sizeof(found), "%s %u,", hosts.list[i].name, hosts.list[i].port);
	assert_string_equal(found, "a 0,b 7000,2001:db8::1 7001,c 0,fe80::1%eth0 0,");
	assert_int_equal(hosts_add_file_text(&hosts, "a\r\nb:99999", 10, &err), -1);
	assert_contains(err.text, "line 2: '99999' is not a port");
	hosts_free(&hosts);
}

/* The names that a file gives, or its error. */
static const char *hosts_in(const char *text)
{
	static struct error err;
	struct hosts hosts = { 0 };

	if (!hosts_add_file_text(&hosts, text, strlen(text), &err)) {
		err.text[0] = '\0';
		for (size_t i = 0; i < hosts.count; i++)
			text_append(err.text, sizeof(err.text), "%s ",
				    host_title(&hosts.list[i]).text);
	}
	hosts_free(&hosts);
	return err.text;
}

static void host_lists_are_read_as_people_keep_them(void **state)
{
	struct hosts hosts = { 0 };
	struct error err;

	assert_string_equal(hosts_in("root@node1 slots=2\nme@corp@node2:4"), "node1 node2 ");
	assert_string_equal(
		hosts_in("node[08-10,7],r[1-2]n[1,3]-ib:7000"),
		"node08 node09 node10 node7 r1n1-ib:7000 r1n3-ib:7000 r2n1-ib:7000 r2n3-ib:7000 ");
	assert_string_equal(hosts_in("127.0.0.1 localhost\n127.0.1.1\tme\n::1 "
				     "ip6-localhost\nfe00::0 ip6-localnet\n"
				     "ff02::1 ip6-allnodes\n192.0.2.1 a a.example\n127.0.0.2 "
				     "slots=2\n127.0.0.3 4\n[::1]"),
			    "192.0.2.1 127.0.0.2 127.0.0.3 ::1 ");
	assert_string_equal(
		hosts_in("; ours\nlone\n[web]\nw[01:02]\ndb x=1 ansible_host=\"192.0.2.9\"\n"
			 "[web:vars]\nuser=me\n[all:children]\nweb\n[more]\nw01\nz"),
		"lone w01 w02 192.0.2.9 z ");
	assert_int_equal(hosts_add_list(&hosts, "root@n[1-2,4],[::1]:9", &err), 0);
	assert_int_equal(hosts.count, 4);
	hosts_free(&hosts);
}

static void what_is_unclear_in_a_host_list_is_refused_by_line(void **state)
{
	assert_contains(hosts_in("[web]\na:2222"), "line 2: in an inventory, ':2222' could be");
	assert_contains(hosts_in("a\nn[1-2] ansible_host=b"),
			"line 2: a range of hosts cannot share");
	assert_contains(hosts_in("all:\n  hosts:"), "line 1: this looks like YAML");
	assert_contains(hosts_in("n[4-1]"), "'[4-1]' is not a rising range");
	assert_contains(hosts_in("n[f:a]"), "is not a rising range");
	assert_contains(hosts_in("n[1-2"), "is not a rising range");
	assert_contains(hosts_in("n[1-999999999]"), "a range can name at most 4096");
	assert_contains(hosts_in("n[1-99]m[1-99]"), "at most 4096 servers");
	assert_contains(hosts_in("n[1,1,1,1][1,1,1,1][1,1,1,1][1,1,1,1][1,1,1,1][1,1,1,1][1,1,1,1]["
				 "1,1,1,1][1,1,1,1][1,1,1,1]"),
			"at most 1000000 entries");
}

static void an_inventory_host_has_one_address_however_often_it_is_named(void **state)
{
	assert_string_equal(
		hosts_in("[a]\nn1 ansible_host=192.0.2.1\nn2 ansible_host=192.0.2.2\n[b]\nn1\nn2"),
		"192.0.2.1 192.0.2.2 ");
	assert_string_equal(hosts_in("[a]\nn1\nn2\n[b]\nn1 ansible_host=192.0.2.1"),
			    "192.0.2.1 n2 ");
	assert_string_equal(
		hosts_in("n1 ansible_host=old\n[b]\nn1 ansible_host=older ansible_host=new"),
		"new ");
	assert_string_equal(hosts_in("n1 rack='#4' ansible_host=192.0.2.1"), "192.0.2.1 ");
	assert_string_equal(hosts_in("n1 ansible_ssh_host=192.0.2.1"), "192.0.2.1 ");
	assert_string_equal(
		hosts_in("n1 ansible_ssh_host=ssh ansible_host=other\nn1 ansible_host=later"),
		"ssh ");
	assert_string_equal(hosts_in("n2 ansible_host=192.0.2.2\n[a]\nn[1:3] ansible_user=me"),
			    "192.0.2.2 n1 n3 ");
	assert_string_equal(hosts_in("[a]\nN1 ansible_host=192.0.2.1\nn1 ANSIBLE_HOST=other"),
			    "192.0.2.1 n1 ");
	assert_string_equal(hosts_in("[a]\ndb/1:2222 ansible_host=2001:db8::1\n[b]\ndb/1"),
			    "2001:db8::1 ");
	assert_string_equal(hosts_in("[a]\nn1 ansible_host=n2\nn2 ansible_port=22"), "n2 ");
}

static void an_inventory_has_ansibles_quotes_sections_and_ranges(void **state)
{
	assert_string_equal(
		hosts_in("[a]\nn1 note=\"rack #4\" ansible_host='192.0.2.1' # ansible_host=old"),
		"192.0.2.1 ");
	assert_string_equal(
		hosts_in(
			"[a]\nn1 note='was ansible_host=old'\nn2 note=\"a \\\" ansible_host=old\""),
		"n1 n2 ");
	assert_string_equal(hosts_in("\"n1\" note=a\\ b \"ansible_host=192.0.2.1\"#x y"),
			    "192.0.2.1 ");
	assert_string_equal(
		hosts_in("[all:children]\na # first\nungrouped\n[a:vars]\nnodename = x "
			 "y\nansible_port=2222\n  [a] # hosts\n; old\n\tn1\n[b:hosts]\nn2"),
		"n1 n2 ");
	assert_string_equal(hosts_in("[a]\nn[08:12:2]\nr[a:c]\n[1:2]-ib\nz[:1][X:Z:2]"),
			    "n08 n10 n12 ra rb rc 1-ib 2-ib z0X z0Z z1X z1Z ");
}

static void what_an_inventory_leaves_unclear_is_refused_by_line(void **state)
{
	assert_contains(hosts_in("[a]\nn1 n2"), "line 2: 'n2' is not key=value");
	assert_contains(hosts_in("[a]\nn1 ansible_host = x"),
			"line 2: 'ansible_host' is not key=value");
	assert_contains(hosts_in("[a]\nn1 note='x"), "line 2: a quotation mark is not closed");
	assert_contains(hosts_in("[a]\nn1 \\\n ansible_host=x"),
			"line 2: a line of an inventory cannot be continued");
	assert_contains(hosts_in("n1:2222\n[a]\nn2"), "line 1: in an inventory, ':2222' could be");
	assert_contains(hosts_in("n1 ansible_user=me\n[2001:db8::1]:22"),
			"line 2: in an inventory, ':22' could be");
	assert_contains(hosts_in("n1\nn1 ansible_host=x:2222"),
			"line 2: in an inventory, ':2222' could be");
	assert_contains(hosts_in("n1 ansible_host=\"{{ ip }}\""),
			"line 1: '{{ ip }}' is a template");
	assert_contains(hosts_in("n1 ansible_host=a,b"), "line 1: 'a,b' is not a host name");
	assert_contains(hosts_in("n1 ansible_host = x"), "line 1: 'ansible_host' is not key=value");
	assert_contains(hosts_in("n1 ansible_host='x"), "line 1: a quotation mark is not closed");
	assert_contains(hosts_in("n1 ansible_host="), "line 1: a host name is empty");
	assert_contains(hosts_in("[a]\nn1\n[a:vars]\nansible_host = x"),
			"line 4: ansible_host is not supported for a group");
	assert_contains(hosts_in("[a]\nn1\n[a:vars]\nn2"), "line 4: 'n2' is under a :vars heading");
	assert_contains(hosts_in("[a]\nn1\n[a:vars]\nn2 ansible_host=x"),
			"line 4: 'n2 ansible_host' is under a :vars heading");
	assert_contains(hosts_in("[a]\nn1\n[b:children]\na\nn2"),
			"line 5: 'n2' is under a :children heading");
	assert_contains(hosts_in("[a:var]\nx=1"), "line 1: ':var' is not :vars or :children");
	assert_contains(hosts_in("[my hosts]\nn1"), "line 1: a heading must be one group's name");
	assert_contains(hosts_in("[a] n1"), "line 1: a heading must be one group's name");
	assert_contains(hosts_in("a ansible_host=nat ansible_port=2201\nb:2202 ansible_host=nat"),
			"line 2: a and b differ only in SSH's port");
	assert_contains(hosts_in("[a]\nn[1:9:0]"), "line 2: '[1:9:0]' is not a rising range");
	assert_contains(hosts_in("[a]\nn[1:4096]\nm"), "line 3: there can be at most 4096 servers");
	assert_contains(hosts_in("# ours\n---\nall:"), "line 2: this looks like YAML");
	assert_contains(hosts_in("{\"all\": {}}"), "line 1: this looks like YAML or JSON");
	assert_contains(hosts_in("[a.hosts]\nn1 = {}"), "line 2: '=' is not key=value");
}

static void slurm_conf_gives_the_addresses_of_its_nodes(void **state)
{
	assert_string_equal(hosts_in("ClusterName=c\nSlurmctldHost=head(192.0.2.9)\nNodeName="
				     "DEFAULT CPUs=4\nNodeName=n[08-10],gpu1 State=UNKNOWN # "
				     "4\nPartitionName=p Nodes=ALL"),
			    "n08 n09 n10 gpu1 ");
	assert_string_equal(hosts_in("NodeName=n[1-2] NodeHostname=h[1-2]"), "h1 h2 ");
	assert_string_equal(
		hosts_in("NodeName=n[1-2] NodeAddr=192.0.2.[1,7] NodeHostname=h[1-2] Port=7000"),
		"192.0.2.1 192.0.2.7 ");
	assert_string_equal(
		hosts_in("  nodename = n1 Reason=\"no NodeAddr=x \\#3\" NODEADDR=\"2001:db8::1\""),
		"2001:db8::1 ");
	assert_string_equal(
		hosts_in("NodeName=n[1-2],\\\nm1 \\ # more\r\n  NodeAddr=a[1-3]\nNodeName=z \\"),
		"a1 a2 a3 z ");
	assert_string_equal(hosts_in("NodeName=n[1-4] NodeHostname=one Port=[7001-7004]"), "one ");
	assert_string_equal(hosts_in("NodeName=n1 NodeAddr=first\nNodeName=n[1-2]"), "first n2 ");
	assert_string_equal(
		hosts_in("NodeName=a State=future\nNodeName=DEFAULT State=FUTURE\nNodeName=DEFAULT "
			 "CPUs=2\nNodeName=b\nNodeName=c State=DOWN"),
		"c ");
}

static void what_slurm_conf_leaves_unclear_is_refused_by_line(void **state)
{
	assert_contains(hosts_in("ClusterName=c\ninclude nodes.conf"),
			"line 2: cmstress does not follow Include");
	assert_contains(hosts_in("NodeName=a \\\n CPUs=1\nNodeName=n[1-3] \\\n NodeAddr=a[1-2]"),
			"line 3: there are 2 addresses for 3 nodes");
	assert_contains(hosts_in("NodeName=DEFAULT NodeAddr=a"),
			"line 1: NodeName=DEFAULT takes no NodeAddr");
	assert_contains(hosts_in("NodeName=n1\n NodeAddr=a"),
			"line 2: NodeAddr and NodeHostname belong on");
	assert_contains(hosts_in("NodeName=n1 n2"), "line 1: 'n2' is not slurm.conf's Key=Value");
	assert_contains(hosts_in("NodeName=n1\nn2"), "line 2: 'n2' is not slurm.conf's Key=Value");
	assert_contains(hosts_in("NodeName=n1 NodeName=n2"), "line 1: NodeName is given twice");
	assert_contains(hosts_in("NodeName=\"n1"), "line 1: a quotation mark is not closed");
	assert_contains(hosts_in("NodeName=n1:7000"),
			"line 1: a Slurm node cannot have a port such as ':7000'");
	assert_contains(hosts_in("NodeName=n[1-99]m[1-99]"),
			"line 1: there can be at most 4096 servers");
	assert_contains(hosts_in("ClusterName=c"), "the file names no host");
}

static void counts_and_settings_of_mpi_are_not_hosts(void **state)
{
	assert_string_equal(hosts_in("a slots = 4 max_slots=8\nb:2 binding=user:0,1\nc 4 \nd ; "
				     "spare\n192.0.2.1 slots =2"),
			    "a b c d 192.0.2.1 ");
	assert_string_equal(hosts_in("a 4 all.q@a UNDEFINED\nb 4 all.q@b 0,1:0,2"), "a b ");
	assert_string_equal(hosts_in("a, b ,c"), "a b c ");
	assert_string_equal(hosts_in("2001:db8::\n[2001:db8::1]"), "2001:db8:: 2001:db8::1 ");
	assert_string_equal(hosts_in("a # ansible_host=b\n; c ansible_host=d"), "a ");
}

static void etc_hosts_gives_each_server_once(void **state)
{
	assert_string_equal(
		hosts_in("192.0.2.1 a\n2001:db8::1 A\n2001:db8::2 b # new\n192.0.2.2 b"),
		"192.0.2.1 2001:db8::2 ");
	assert_string_equal(hosts_in("192.0.2.1 ansible_master"), "192.0.2.1 ");
	assert_string_equal(hosts_in("192.0.2.1 pool\n192.0.2.2 pool"), "192.0.2.1 192.0.2.2 ");
	assert_string_equal(hosts_in("0.0.0.0 ads\n:: ads\n224.0.0.1 all\n255.255.255.255 "
				     "broadcasthost\nfe80::1%lo0 localhost\nfe80::2%eth0 a"),
			    "fe80::2%eth0 ");
}

static void a_second_host_on_a_line_is_never_dropped(void **state)
{
	assert_contains(hosts_in("a\nnode1 node2"), "line 2: 'node2' follows a host");
	assert_contains(hosts_in("node1:2 node2:2"), "line 1: 'node2:2' follows a host");
	assert_contains(hosts_in("node1 4 node2 4"), "line 1: 'node2' follows a host");
	assert_contains(hosts_in("node1 slots=4 node2 slots=4"), "line 1: 'node2' follows a host");
	assert_contains(hosts_in("node1 slots=4, node2"), "line 1: 'node2' follows a host");
	assert_contains(hosts_in("node1 192.0.2.1"), "line 1: '192.0.2.1' follows a host");
	assert_contains(hosts_in("192.0.2.1 192.0.2.2"), "line 1: '192.0.2.2' follows a host");
	assert_contains(hosts_in("192.0.2.1 a 192.0.2.2 b"), "line 1: '192.0.2.2' follows a host");
}

static void what_is_not_a_host_is_not_taken_for_one(void **state)
{
	assert_contains(hosts_in("rank 0=node1 slot=1"), "line 1: '0=node1' follows a host");
	assert_contains(hosts_in("a\n---"), "line 2: '---' is not a host name");
	assert_contains(hosts_in("node1,4"), "line 1: '4' is a number, not a host");
	assert_contains(hosts_in("node1:2:mlx5_0"), "line 1: 'node1:2:mlx5_0' is not a host name");
	assert_contains(hosts_in("a\n^b"), "line 2: '^b' is not a host name");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hosts_file_may_be_untidy),
		cmocka_unit_test(host_lists_are_read_as_people_keep_them),
		cmocka_unit_test(what_is_unclear_in_a_host_list_is_refused_by_line),
		cmocka_unit_test(an_inventory_host_has_one_address_however_often_it_is_named),
		cmocka_unit_test(an_inventory_has_ansibles_quotes_sections_and_ranges),
		cmocka_unit_test(what_an_inventory_leaves_unclear_is_refused_by_line),
		cmocka_unit_test(slurm_conf_gives_the_addresses_of_its_nodes),
		cmocka_unit_test(what_slurm_conf_leaves_unclear_is_refused_by_line),
		cmocka_unit_test(counts_and_settings_of_mpi_are_not_hosts),
		cmocka_unit_test(etc_hosts_gives_each_server_once),
		cmocka_unit_test(a_second_host_on_a_line_is_never_dropped),
		cmocka_unit_test(what_is_not_a_host_is_not_taken_for_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
