// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which lines of a kernel's log are reports, whose they are, and how logs add up. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "observe/kernel_scan.h"
#include "result/facts_fields.h"

#define CUT "------------[ cut here ]------------\n"
#define END "---[ end trace 0000000000000000 ]---\n"
#define MODULES \
	"Modules linked in: rdma_ucm rdma_cm iw_cm ib_cm rdma_rxe\n ib_uverbs ib_core ext4\n"
#define WARNING "WARNING: CPU: 1 PID: 77 at fs/inode.c:336 drop_nlink+0x2f/0x40\n"
#define TRACE(frames) "Call Trace:\n <TASK>\n" frames " process_one_work+0x174/0x330\n </TASK>\n"
#define RDMA_TRACE TRACE(" cm_work_handler+0x1c/0x90 [ib_cm]\n")
#define OTHER_TRACE TRACE(" ext4_unlink+0x1c/0x90 [ext4]\n")

static struct kernel_scan scan;
static uint64_t clock_us;

static void feed(const char *text)
{
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		char line[512];

		snprintf(line, sizeof(line), "%.*s", (int)(end - text), text);
		kernel_scan_line(&scan, clock_us += 10, line);
	}
}

static struct kernel_log take(void)
{
	struct kernel_log log = { 0 };

	kernel_scan_take(&scan, &log);
	return log;
}

static struct kernel_log scanned(const char *text)
{
	scan = (struct kernel_scan){ .host = "node1", .boot_id = "boot1" };
	feed(text);
	return take();
}

static void each_kind_is_one_report_that_fails_only_with_rdma_in_its_trace(void **state)
{
	static const struct {
		const char *before, *first_line, *after;
	} kinds[] = {
		{ CUT "a message\n", WARNING, MODULES },
		{ CUT, "WARNING: fs/inode.c:336 at drop_nlink+0x2f/0x40, CPU#1: rm/77\n", "" },
		{ CUT, "refcount_t: underflow; use-after-free.\n", WARNING },
		{ "", "list_del corruption, ffff8881->next is LIST_POISON1 (dead000000000100)\n",
		  CUT "kernel BUG at lib/list_debug.c:56!\n"
		      "Oops: invalid opcode: 0000 [#1] PREEMPT SMP NOPTI\n" },
		{ "", "BUG: kernel NULL pointer dereference, address: 0000000000000008\n",
		  "#PF: supervisor read access in kernel mode\nOops: 0000 [#1] SMP\n" },
		{ "", "general protection fault, probably for non-canonical address 0xdead: 0000\n",
		  "" },
		{ "", "divide error: 0000 [#1] SMP\n", "" },
		{ "", "Unable to handle kernel paging request at virtual address 00000010\n",
		  "Internal error: Oops: 0000000096000004 [#1] SMP\n" },
		{ "======\n", "BUG: KASAN: slab-use-after-free in __mutex_lock+0x1c/0x90\n", "" },
		{ "======\n", "BUG: KCSAN: data-race in one / other\n", "" },
		{ "======\n", "BUG: KFENCE: use-after-free read in memcpy+0x1c/0x90\n", "" },
		{ "======\n", "BUG kmalloc-64 (Not tainted): Poison overwritten\n", "" },
		{ CUT, "UBSAN: shift-out-of-bounds in include/linux/log2.h:57:13\n", "" },
		{ "======\n", "WARNING: possible circular locking dependency detected\n",
		  "------\n" },
		{ "", "somefs: BUG: a driver's own\n", "" },
		{ "",
		  "unregister_netdevice: waiting for veth12ab to become free. Usage count = 2\n",
		  "" },
		{ "", "INFO: trying to register non-static key.\n", "" },
		{ "", "BUG: sleeping function called from invalid context at mm/slab.h:1\n", "" },
		{ "", "INFO: task kworker/0:1:77 blocked for more than 120 seconds.\n", "" },
		{ "", "watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [kworker/1:1:77]\n",
		  MODULES },
		{ "", "watchdog: Watchdog detected hard LOCKUP on cpu 3\n", "" },
		{ "", "rcu: INFO: rcu_preempt self-detected stall on CPU\n", "" },
		{ "", "rcu: INFO: rcu_sched detected stalls on CPUs/tasks:\n", "" },
		{ "", "rcu: INFO: rcu_preempt detected expedited stalls on CPUs/tasks: { 1-... }\n",
		  "" },
		{ "", "INFO: rcu_tasks detected stalls on tasks:\n", "" },
		{ "", "Kernel panic - not syncing: stack-protector\n", "" },
	};

	for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
		const char *first_line = kinds[i / 2].first_line;
		const bool rdma = i % 2;
		char text[2048];
		struct kernel_log log;

		snprintf(text, sizeof(text), "%s%s%s%s", kinds[i / 2].before, first_line,
			 kinds[i / 2].after, rdma ? RDMA_TRACE : OTHER_TRACE);
		log = scanned(text);
		if (log.count != 1 || kernel_log_fails(&log) != rdma)
			fail_msg("%zu reports, or the wrong verdict, for:\n%s", log.count, text);
		assert_int_equal(strlen(log.reports->first_line), strlen(first_line) - 1);
		assert_contains(first_line, log.reports->first_line);
		assert_contains(log.reports->text, "process_one_work");
	}
}

static void a_leak_message_fails_with_no_trace(void **state)
{
	static const char *const leaks[] = {
		"cm_destroy_id_wait_timeout: cm_id=00000000c0ffee00 timed out. state 6 -> 0, "
		"refcnt=1\n",
		"infiniband rxe0: GID entry ref leak for index 2 ref=2\n",
		CUT "GID entry ref leak for dev rxe0 index 2 ref=2\n" WARNING OTHER_TRACE END,
		"restrack: " CUT "infiniband mlx5_0: BUG: RESTRACK detected leak of resources\n"
		"restrack: User CM_ID object allocated by rping is not freed\nrestrack: " CUT,
		"restrack: Kernel PD object allocated by ib_mad is not freed\n",
		"hfi1 0000:81:00.0: hfi1_0: QP memory leak! 2 still in use\n",
		"unregister_netdevice: waiting for ib0 to become free. Usage count = 3\n",
	};

	for (size_t i = 0; i < COUNT_OF(leaks); i++) {
		const struct kernel_log log = scanned(leaks[i]);

		if (log.count != 1 || !kernel_log_fails(&log))
			fail_msg("%zu reports, or the wrong verdict, for:\n%s", log.count,
				 leaks[i]);
	}
}

static void a_destroy_timeout_only_warns_where_the_wait_can_be_zero(void **state)
{
	static const struct {
		const char *release;
		bool fails;
	} kernels[] = { { "5.14.0-570.el9", true },
			{ "6.2.0", true },
			{ "6.18.9", true },
			{ "6.19.0-rc1", false },
			{ "7.3.8+deb13-amd64", false } };

	for (size_t i = 0; i < COUNT_OF(kernels); i++) {
		struct kernel_log log;

		scan = (struct kernel_scan){ .host = "node1", .dedicated = true };
		text_copy(scan.release, sizeof(scan.release), kernels[i].release);
		feed("cm_destroy_id_wait_timeout: cm_id=00000000657c8fd2 timed out. state 1 -> 0, "
		     "refcnt=0\n");
		log = take();
		assert_int_equal(log.count, 1);
		assert_int_equal(kernel_log_fails(&log), kernels[i].fails);
		feed("infiniband rxe0: GID entry ref leak for index 2 ref=2\n");
		log = take();
		assert_true(kernel_log_fails(&log));
	}
}

static void ordinary_lines_are_no_reports(void **state)
{
	assert_int_equal(
		scanned("infiniband rxe0: set active\n"
			"traps: rping[77] general protection fault ip:4011 sp:7ffc error:0\n"
			"ib_core: DEBUG: nothing\n"
			"audit: comm=\"WARNING: ib_cm\"\n"
			"ACPI Warning: SystemIO range conflicts\n"
			"INFO: NMI handler (perf_event_nmi_handler) took too long to run\n" CUT
			"rping: page allocation failure: order:5\n" RDMA_TRACE)
			.count,
		0);
}

static void rdma_is_known_by_frames_and_places(void **state)
{
	static const struct {
		const char *line;
		bool rdma;
	} lines[] = {
		{ " ucma_close+0x1c/0x90\n", true },
		{ " _cm_enter_timewait.isra.0+0x1c/0x90\n", true },
		{ " create_qp+0x1c/0x90 [mlx5_ib]\n", true },
		{ " queue_work+0x1c/0x90 [nvme_rdma]\n", true },
		{ " do_task+0x1c/0x90 [rdma_rxe 1f2e3d]\n", true },
		{ "RIP: 0010:destroy_id+0x1c/0x90 [ib_cm]\n", true },
		{ "Workqueue: ib_cm 0xffffffffc0123456\n", true },
		{ "ffff (&id_priv->handler_mutex){+.+.}-{3:3}, at: lock+0x1c/0x90 [rdma_cm]\n",
		  true },
		{ "kernel BUG at drivers/infiniband/core/cm.c:1!\n", true },
		{ " ? cm_work_handler+0x1c/0x90 [ib_cm]\n", false },
		{ " cma_alloc+0x1c/0x90\n", false },
		{ " fib_lookup+0x1c/0x90\n", false },
		{ " cm_helper_program+0x1c/0x90 [amdgpu]\n", false },
		{ " mlx5e_poll+0x1c/0x90 [mlx5_core]\n", false },
		{ "rdma_rxe: qp#17 moved to error state\n", false },
		{ MODULES, false },
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		char text[1024];
		struct kernel_log log;

		snprintf(text, sizeof(text), "%s%s%s", WARNING, lines[i].line, OTHER_TRACE);
		log = scanned(text);
		if (log.count != 1 || kernel_log_fails(&log) != lines[i].rdma)
			fail_msg("the wrong verdict for: %s", lines[i].line);
	}
}

static void a_trace_after_a_report_is_not_part_of_it(void **state)
{
	struct kernel_log log = scanned(CUT WARNING OTHER_TRACE END RDMA_TRACE);

	assert_true(log.count == 1 && !kernel_log_fails(&log));
	log = scanned(
		"INFO: task rm:77 blocked for more than 120 seconds.\n" OTHER_TRACE RDMA_TRACE);
	assert_true(log.count == 1 && !kernel_log_fails(&log));
	scanned(WARNING);
	clock_us += 2000000;
	feed(RDMA_TRACE);
	assert_int_equal(take().count, 0);
}

static void on_a_dedicated_host_every_report_fails(void **state)
{
	scan = (struct kernel_scan){ .dedicated = true };
	feed(CUT WARNING OTHER_TRACE END);
	assert_true(take().reports->fails);
}

static void a_report_that_is_read_in_two_parts_counts_once(void **state)
{
	struct kernel_log log = scanned(CUT WARNING), rest;

	assert_true(log.count == 1 && !kernel_log_fails(&log));
	assert_int_equal(take().count, 0);
	feed(RDMA_TRACE END);
	rest = take();
	kernel_log_merge(&log, &rest);
	assert_true(log.count == 1 && log.reports->count == 1 && log.reports->fails);
	assert_contains(log.reports->text, "cm_work_handler");
}

static void repeats_are_counted_and_two_readers_do_not_double_them(void **state)
{
	struct kernel_log log, copy, later;

	log = copy = scanned(
		CUT WARNING RDMA_TRACE END CUT
		"WARNING: CPU: 12 PID: 3456 at fs/inode.c:336 drop_nlink+0x2f/0x40\n" RDMA_TRACE
			END);
	later = scanned(CUT WARNING RDMA_TRACE END);
	kernel_log_keep_first_lines(&log);
	assert_string_equal(log.reports->text, "");
	kernel_log_merge(&log, &copy);
	assert_true(log.count == 1 && log.reports->count == 2);
	assert_contains(log.reports->text, "cm_work_handler");
	kernel_log_merge(&log, &later);
	assert_contains(kernel_report_describe(log.reports).text, "node1 logged 3 times: WARNING");
	strcpy(later.reports->boot_id, "boot2");
	kernel_log_merge(&log, &later);
	assert_int_equal(log.count, 2);
}

static void warnings_never_crowd_out_a_failure(void **state)
{
	struct kernel_log log = { 0 };

	for (int i = 0; i <= 100; i++) {
		struct kernel_report report = { .fails = i == 100, .first_line = "WARNING: x" };

		snprintf(report.host, sizeof(report.host), "node%d", i);
		kernel_log_add(&log, &report);
	}
	assert_int_equal(log.count, KERNEL_LOG_REPORTS);
	assert_string_equal(log.reports->host, "node100");
	assert_contains(log.omitted, "node5 node6 ");
	assert_string_equal(strrchr(log.omitted, ' '), " ...");
}

static void records_and_console_lines_give_the_same_report(void **state)
{
	struct kernel_log log, console;

	scanned("");
	kernel_scan_record(&scan, "no record");
	kernel_scan_record(&scan, "4,8;BUG: no time\n");
	kernel_scan_record(&scan,
			   "4,9,12000034,-,caller=T7;\\x0aBUG: a;b\\x09c\\x0anext\n DEVICE=x\n");
	log = take();
	scan = (struct kernel_scan){ .host = "node1" };
	kernel_scan_console(&scan, "cut off [1.5] [   12.000034][    T7] BUG: a;b\tc\r\n");
	kernel_scan_console(&scan, "guest.sh: line 150: 175 Killed\r\n");
	console = take();
	assert_string_equal(console.reports->text, "BUG: a;b c\n");
	kernel_log_merge(&log, &console);
	assert_true(log.count == 1 && log.reports->count == 1);
	assert_int_equal(log.reports->uptime_us, 12000034);
	assert_string_equal(log.reports->text, "BUG: a;b c\nnext\n");
}

static void a_program_makes_a_report_only_in_the_exact_form(void **state)
{
	scanned("");
	kernel_scan_record(&scan, "12,3,1000000,-;backup[77]: WARNING: the disk is nearly full\n");
	assert_int_equal(take().count, 0);
	kernel_scan_record(&scan, "12,4,3000000,-;" WARNING);
	assert_int_equal(take().count, 1);
	kernel_scan_record(&scan, "4,5,5000000,-;somefs: WARNING: the disk is nearly full\n");
	assert_int_equal(take().count, 1);
}

static void a_quote_is_printable_and_has_no_registers(void **state)
{
	const struct kernel_log log =
		scanned("BUG: \033[2J\xff\n" MODULES "RAX: ffff888100000000 RBX: 0000000000000000\n"
			"R10: ffff888100000000\nCode: 0f 0b\n"
			"RIP: 0010:f+0x1/0x2\n");

	assert_string_equal(log.reports->text, "BUG: ?[2J?\nRIP: 0010:f+0x1/0x2\n");
}

static void the_fullest_log_fits_a_message_and_reads_back(void **state)
{
	struct kernel_log log, read = { 0 };
	char line[64] = "", *text;
	struct error err;
	json_t *doc;

	scanned("");
	memset(line, '"', 40);
	for (int i = 0; i <= KERNEL_LOG_REPORTS; i++) {
		feed(words_format("BUG: %c\n", 'A' + i).text);
		for (int j = 0; j < 500; j++)
			kernel_scan_line(&scan, clock_us, line);
	}
	feed(RDMA_TRACE);
	log = take();
	assert_true(kernel_log_fails(&log));
	assert_contains(log.reports->text, "\n...\n");
	doc = fields_write(kernel_log_fields, &log);
	text = json_dumps(doc, JSON_COMPACT);
	assert_in_range(strlen(text), 15000, 24000);
	assert_int_equal(fields_read(kernel_log_fields, &read, doc, &err), 0);
	for (size_t i = 0; i < KERNEL_LOG_REPORTS; i++)
		assert_string_equal(read.reports[i].text, log.reports[i].text);
	free(text);
	json_decref(doc);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_is_one_report_that_fails_only_with_rdma_in_its_trace),
		cmocka_unit_test(a_leak_message_fails_with_no_trace),
		cmocka_unit_test(a_destroy_timeout_only_warns_where_the_wait_can_be_zero),
		cmocka_unit_test(ordinary_lines_are_no_reports),
		cmocka_unit_test(rdma_is_known_by_frames_and_places),
		cmocka_unit_test(a_trace_after_a_report_is_not_part_of_it),
		cmocka_unit_test(on_a_dedicated_host_every_report_fails),
		cmocka_unit_test(a_report_that_is_read_in_two_parts_counts_once),
		cmocka_unit_test(repeats_are_counted_and_two_readers_do_not_double_them),
		cmocka_unit_test(warnings_never_crowd_out_a_failure),
		cmocka_unit_test(records_and_console_lines_give_the_same_report),
		cmocka_unit_test(a_program_makes_a_report_only_in_the_exact_form),
		cmocka_unit_test(a_quote_is_printable_and_has_no_registers),
		cmocka_unit_test(the_fullest_log_fits_a_message_and_reads_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
