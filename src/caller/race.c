// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Runs the branches of a race on threads. Their start is staggered differently each time, so that a
 * repeated race sweeps one call across the other.
 */
#include <sched.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "caller/state.h"
#include "os/child.h"
#include "os/system.h"

#define FIRST_RACER 3
#define FIRST_SPAN (300 * US)
#define LONGEST_SPAN (5 * MS)
#define ANY_CPU (-1)

struct racer {
	struct call_round *round;
	struct journal_thread *thread;
	sem_t go, *finished;
	const struct call *opener; /* the "race" or "with" before its branch */
	uint64_t delay_ns, took_ns;
	unsigned int branch;
	int cpu; /* the processor that it must run on, or ANY_CPU */
	bool exists, yields;
};

static void run_statements(const struct racer *racer)
{
	const struct call *opener = racer->opener, *call;
	struct call_cursor cursor = { .next = opener + 1, .end = opener + opener->to_next };

	while (!round_is_over(racer->round) && (call = call_cursor_next(&cursor)))
		perform(racer->round, call, racer->thread, racer->branch);
}

/* With a processor to spare, a thread that wakes would run there and preempt nobody. */
static void move_to(int cpu, const cpu_set_t *allowed)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	if (cpu != ANY_CPU)
		CPU_SET((size_t)cpu, &one);
	sched_setaffinity(0, sizeof(one), cpu == ANY_CPU ? allowed : &one);
}

static void *run_racer(void *context)
{
	struct racer *racer = context;
	int cpu = ANY_CPU;
	cpu_set_t allowed;
	/* The call fails on a host with more processors than a cpu_set_t holds. */
	const bool can_move = !sched_getaffinity(0, sizeof(allowed), &allowed);

	racer->thread->tid = gettid();
	prctl(PR_SET_TIMERSLACK, 1);
	/*
	 * Any thread that wakes preempts one of this policy. That opens windows inside a call even
	 * on one processor, both to the other branches and to the kernel's workers.
	 */
	if (racer->yields)
		sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	for (;;) {
		uint64_t began_ns;

		while (sem_wait(&racer->go))
			;
		if (can_move && racer->cpu != cpu)
			move_to(racer->cpu, &allowed);
		cpu = racer->cpu;
		if (racer->delay_ns)
			nanosleep(&(struct timespec){ 0, (long)racer->delay_ns }, NULL);
		began_ns = system_now_ns();
		run_statements(racer);
		racer->took_ns = system_now_ns() - began_ns;
		sem_post(racer->finished);
	}
	return NULL;
}

static struct racer *find_racer(struct call_round *round, unsigned int branch, bool yields)
{
	static struct racer racers[2 * CALL_MOST_BRANCHES];
	const size_t index = 2 * (branch - 1) + yields;
	struct racer *racer = &racers[index];
	struct error err;

	if (racer->exists)
		return racer;
	*racer = (struct racer){ .round = round,
				 .thread = &round->journal->threads[FIRST_RACER + index],
				 .branch = branch,
				 .yields = yields };
	sem_init(&racer->go, false, 0);
	racer->exists = !thread_start(NULL, run_racer, racer, &err);
	if (!racer->exists)
		round_fail(round, CALLS_CRASHED, 0, "%s", err.text);
	return racer->exists ? racer : NULL;
}

static bool is_here(const struct call_round *round, const struct call *first)
{
	while (first->op >= CALL_RACE)
		first++;
	return round->places->ends & 1U << round->program.names[first->name].end;
}

void race_run(struct call_round *round, const struct call *race, uint64_t *random)
{
	/* How long a branch took last time, which is the span that the delays must cover. */
	static uint64_t span_ns = FIRST_SPAN;
	static sem_t finished;
	const bool some_yield = random_next(random) % 2;
	const int cpu = some_yield && random_next(random) % 3 ? sched_getcpu() : ANY_CPU;
	struct racer *racers[CALL_MOST_BRANCHES];
	unsigned int branch = 0;
	size_t count = 0, leader;

	sem_init(&finished, false, 0);
	for (const struct call *opener = race; opener->op != CALL_END; opener += opener->to_next) {
		branch++;
		if (!is_here(round, opener + 1))
			continue;
		racers[count] = find_racer(round, branch, some_yield && random_next(random) % 2);
		if (!racers[count])
			return;
		racers[count]->opener = opener;
		racers[count]->cpu = cpu;
		racers[count]->finished = &finished;
		racers[count++]->delay_ns =
			random_next(random) % span_ns >> random_next(random) % 4;
	}
	if (!count)
		return;
	leader = random_next(random) % count;
	if (count > 1)
		racers[leader]->delay_ns = 0;
	/* The leader goes last, so that the others' timers are running when it starts. */
	for (size_t i = 1; i <= count; i++)
		sem_post(&racers[(leader + i) % count]->go);
	for (size_t i = 0; i < count; i++)
		while (sem_wait(&finished))
			;
	span_ns = min_u64(racers[random_next(random) % count]->took_ns + FIRST_SPAN, LONGEST_SPAN);
	round->journal->counts[COUNT_RACES]++;
}
