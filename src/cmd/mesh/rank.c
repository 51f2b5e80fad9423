// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * cmstress-mesh PATTERN PATIENCE_NS CMSTRESS ARGUMENT...
 *
 * One rank of cmstress mesh. It does the MPI and nothing else: the engine runs
 * in child processes, so that no collective can delay a DREP, and so that the
 * rank outlives its engine and can say what became of it.
 */
#include <inttypes.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "cmd/mesh/lines.h"
#include "cmd/mesh/part.h"
#include "cmd/mesh/pattern.h"
#include "control/key_transfer.h"
#include "os/system.h"

#define CHUNK_BYTES 65536
#define POLL_MS 2
#define IDLE_MS 200
#define LEAVE_PAUSE_MS 500

enum tag { TAG_CONTACT, TAG_TURN, TAG_CHUNK };

/* How to reach a rank's server. */
struct contact {
	char label[96], address[96];
	uint32_t port; /* 0 if its engine did not start */
};

struct rank {
	int number, count;
	enum pattern pattern;
	uint64_t patience_ns, job, targets;
	struct contact contact;
	struct rank_part server, client, report;
	FILE *report_lines; /* a temporary file, sent to rank 0 at the end */
	bool at_barrier, has_result;
};

static volatile sig_atomic_t signalled_pid, job_status;

static void pass_on(int signal)
{
	if (signalled_pid > 0)
		kill(signalled_pid, signal);
}

static void take_client_lines(struct rank *rank, int wait_ms)
{
	for (const char *line; (line = part_read(&rank->client, wait_ms, rank->patience_ns));
	     wait_ms = 0) {
		rank->at_barrier |= line[0] == MESH_AT_BARRIER;
		rank->has_result |= line[0] == MESH_RESULT;
		if (line[0] == MESH_ROW || line[0] == MESH_RESULT)
			fprintf(rank->report_lines, "%s\n", line);
	}
}

/* MPI's own waits spin, which would take a processor from the engine. */
static void await(MPI_Request *request)
{
	for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
		usleep(POLL_MS * 1000);
}

/*
 * Returns rank 0's @value at every rank; the others must pass 0. This is not a broadcast, because
 * that would send one way only: see finalize().
 */
static uint64_t from_rank_zero(uint64_t value)
{
	MPI_Request request;
	uint64_t largest;

	MPI_Iallreduce(&value, &largest, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD, &request);
	await(&request);
	return largest;
}

/* Rank 0 makes the job's key and encrypts it for each rank, since MPI is not private. */
static struct key share_key(const struct rank *rank)
{
	const struct key_opener opener = key_make_opener();
	const struct key key = key_make();
	const size_t count = rank->number ? 1 : (size_t)rank->count;
	uint8_t(*publics)[KEY_BYTES] = memory_new(count, KEY_BYTES);
	struct key_sealed *all = memory_new(count, sizeof(*all)), mine;
	MPI_Request request;

	MPI_Igather(opener.public, KEY_BYTES, MPI_BYTE, publics, KEY_BYTES, MPI_BYTE, 0,
		    MPI_COMM_WORLD, &request);
	await(&request);
	for (size_t i = 0; !rank->number && i < count; i++)
		all[i] = key_seal(&key, publics[i]);
	MPI_Iscatter(all, sizeof(mine), MPI_BYTE, &mine, sizeof(mine), MPI_BYTE, 0, MPI_COMM_WORLD,
		     &request);
	await(&request);
	free(publics);
	free(all);
	return key_unseal(&mine, &opener);
}

static const char *first_line(const struct rank *rank, struct rank_part *part)
{
	const char *line = NULL;

	while (!line && !part->ended)
		line = part_read(part, IDLE_MS, rank->patience_ns);
	return line ? line + 1 : NULL;
}

static void start_engine(struct rank *rank, char **words)
{
	const struct key key = share_key(rank);
	const struct words key_line = words_format("%c%s\n", MESH_KEY, key_write(&key).text);
	const char *port, *address;
	struct device_facts self;

	system_describe(&self);
	snprintf(rank->contact.label, sizeof(rank->contact.label), "%.*s/%d",
		 (int)strcspn(self.host, " "), self.host, rank->number);
	part_start(&rank->server, "server", words);
	part_start(&rank->client, "client", words);
	part_write(&rank->server, key_line.text, strlen(key_line.text));
	part_write(&rank->client, key_line.text, strlen(key_line.text));
	signalled_pid = rank->client.pid;
	port = first_line(rank, &rank->server);
	address = first_line(rank, &rank->client);
	if (port && address) {
		rank->contact.port = (uint32_t)strtoul(port, NULL, 10);
		text_copy(rank->contact.address, sizeof(rank->contact.address), address);
	}
}

static void tell_client(const struct rank *rank, const char *line)
{
	part_write(&rank->client, line, strlen(line));
}

/*
 * Sends one contact and receives another. With NULL for both it sends an empty request instead, so
 * that every message has an answer: see finalize().
 */
static void swap(const struct contact *given, int to, struct contact *taken, int from)
{
	const int size = given ? sizeof(*given) : 0;
	MPI_Request sent, received;

	MPI_Isend(given, size, MPI_BYTE, to, TAG_CONTACT, MPI_COMM_WORLD, &sent);
	MPI_Irecv(taken, size, MPI_BYTE, from, TAG_CONTACT, MPI_COMM_WORLD, &received);
	await(&sent);
	await(&received);
}

/* In step k, a rank hears from the rank k above it, so it holds one contact at a time. */
static void exchange_contacts(struct rank *rank)
{
	char line[512];

	snprintf(line, sizeof(line), "%c%" PRIu64 " %d %s\n", MESH_SELF, rank->job, rank->number,
		 rank->contact.label);
	tell_client(rank, line);
	for (int k = 1; k < rank->count; k++) {
		const int target = (rank->number + k) % rank->count,
			  source = (rank->number + rank->count - k) % rank->count;
		const bool connects =
			pattern_connects(rank->pattern, rank->number, target, rank->count);
		const bool serves =
			pattern_connects(rank->pattern, source, rank->number, rank->count);
		const int client = serves ? source : MPI_PROC_NULL,
			  server = connects ? target : MPI_PROC_NULL;
		struct contact contact;

		swap(NULL, server, NULL, client);
		swap(&rank->contact, client, &contact, server);
		if (!connects)
			continue;
		rank->targets++;
		snprintf(line, sizeof(line), "%c%" PRIu32 " %s %s\n", MESH_TARGET, contact.port,
			 contact.label, contact.address);
		tell_client(rank, line);
	}
}

/* A finished rank keeps joining the barrier, so that the others do not wait for ever. */
static void run_barriers(struct rank *rank)
{
	const char go[] = { MESH_GO, '\n', '\0' };

	rank->client.heard_ns = system_now_ns();
	tell_client(rank, go);
	for (int anyone = 1; anyone;) {
		MPI_Request request;
		int waiting, done = 0;

		while (!rank->at_barrier && !rank->client.ended)
			take_client_lines(rank, IDLE_MS);
		waiting = rank->at_barrier;
		MPI_Iallreduce(&waiting, &anyone, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
		while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
			take_client_lines(rank, POLL_MS);
		if (rank->at_barrier)
			tell_client(rank, go);
		rank->at_barrier = false;
	}
}

static void note_failure(const struct rank *rank, const char *part, const char *why,
			 uint64_t lost_pairs)
{
	fprintf(rank->report_lines, "%c%" PRIu64 " rank %d (%s), %s: %s\n", MESH_ERROR, lost_pairs,
		rank->number, rank->contact.label, part, why);
}

static void end_engine(struct rank *rank)
{
	signalled_pid = rank->report.pid;
	part_end(&rank->client, 0, rank->patience_ns);
	part_end(&rank->server, SIGTERM, rank->patience_ns);
	/* CSV rows without their result would disagree with the report's totals. */
	if (!rank->has_result && !fflush(rank->report_lines) &&
	    !ftruncate(fileno(rank->report_lines), 0))
		rewind(rank->report_lines);
	if (rank->client.failure.text[0] || (rank->targets && !rank->has_result))
		note_failure(rank, "client",
			     rank->client.failure.text[0] ? rank->client.failure.text :
							    "the process ended without a result",
			     rank->has_result ? 0 : rank->targets);
	if (rank->server.failure.text[0])
		note_failure(rank, "server", rank->server.failure.text, 0);
}

static void send_report_lines(struct rank *rank)
{
	static char chunk[CHUNK_BYTES];
	MPI_Request request;
	size_t length;

	if (rank->number) {
		MPI_Irecv(NULL, 0, MPI_BYTE, 0, TAG_TURN, MPI_COMM_WORLD, &request);
		await(&request);
	}
	if (fflush(rank->report_lines) || ferror(rank->report_lines)) {
		fprintf(stderr, "cmstress: rank %d cannot write its temporary file\n",
			rank->number);
		MPI_Abort(MPI_COMM_WORLD, STATUS_CANNOT_RUN);
	}
	rewind(rank->report_lines);
	do {
		length = fread(chunk, 1, sizeof(chunk), rank->report_lines);
		if (rank->number)
			MPI_Send(chunk, (int)length, MPI_BYTE, 0, TAG_CHUNK, MPI_COMM_WORLD);
		else
			part_write(&rank->report, chunk, length);
	} while (length);
}

/* Receives from one rank at a time, so that rank 0 never holds more than a chunk. */
static void receive_report_lines(const struct rank *rank)
{
	static char chunk[CHUNK_BYTES];

	for (int other = 1; other < rank->count; other++) {
		MPI_Status status;
		int length;

		MPI_Send(NULL, 0, MPI_BYTE, other, TAG_TURN, MPI_COMM_WORLD);
		do {
			MPI_Recv(chunk, sizeof(chunk), MPI_BYTE, other, TAG_CHUNK, MPI_COMM_WORLD,
				 &status);
			MPI_Get_count(&status, MPI_BYTE, &length);
			part_write(&rank->report, chunk, (size_t)length);
		} while (length);
	}
}

static int end_report(struct rank *rank)
{
	part_end(&rank->report, 0, NEVER);
	signalled_pid = 0;
	if (!rank->report.failure.text[0])
		return WEXITSTATUS(rank->report.wait_status);
	fprintf(stderr, "cmstress: the process that writes the report failed: %s\n",
		rank->report.failure.text);
	return STATUS_CANNOT_RUN;
}

static int take_part(struct rank *rank, char **words)
{
	const struct sigaction forward = { .sa_handler = pass_on, .sa_flags = SA_RESTART };

	/* The job's number stays 0 if rank 0 cannot write the results: then nothing starts. */
	if (!rank->number) {
		part_start(&rank->report, "report", words);
		rank->job = first_line(rank, &rank->report) ? system_random() | 1 : 0;
	}
	rank->job = from_rank_zero(rank->job);
	if (rank->job) {
		start_engine(rank, words);
		sigaction(SIGINT, &forward, NULL);
		sigaction(SIGTERM, &forward, NULL);
		if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
			sigaction(SIGHUP, &forward, NULL);
		exchange_contacts(rank);
		run_barriers(rank);
		end_engine(rank);
		send_report_lines(rank);
	}
	if (rank->number)
		return STATUS_PASSED;
	if (rank->job)
		receive_report_lines(rank);
	return end_report(rank);
}

static FILE *open_temporary_file(void)
{
	const char *folder = getenv("TMPDIR");
	char path[4096];
	int fd;

	snprintf(path, sizeof(path), "%s/cmstress-mesh.XXXXXX",
		 folder && *folder ? folder : "/tmp");
	fd = mkstemp(path);
	if (fd < 0)
		return NULL;
	unlink(path);
	return fdopen(fd, "w+");
}

static void abort_job(int signal)
{
	MPI_Abort(MPI_COMM_WORLD, job_status); // NOLINT(bugprone-signal-handler): the last resort
}

/*
 * With UCX over TCP, MPICH 4.0's MPI_Finalize waits for each rank that it has
 * sent to, and a rank stops answering once its own waits are over. So ranks send
 * only to those that send back, and nobody starts while another is still in an
 * earlier call. Should it hang even so, rank 0 ends the job with its status.
 */
static void finalize(const struct rank *rank, int status)
{
	job_status = (int)from_rank_zero((uint64_t)status);
	usleep(LEAVE_PAUSE_MS * 1000);
	if (!rank->number) {
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = abort_job }, NULL);
		alarm((unsigned int)divide_up(rank->patience_ns, SECOND));
	}
	MPI_Finalize();
	alarm(0);
}

/* Otherwise MPI would use the fabric under test. A user's own choice stands. */
static void keep_mpi_on_tcp(void)
{
	setenv("UCX_TLS", "tcp,self", 0);
	setenv("FI_PROVIDER", "tcp", 0);
	if (!getenv("OMPI_MCA_pml") && !getenv("OMPI_MCA_btl")) {
		setenv("OMPI_MCA_pml", "ob1", 0);
		setenv("OMPI_MCA_btl", "tcp,self", 0);
	}
}

int main(int argc, char **argv)
{
	static struct rank rank;
	int status = STATUS_USAGE;

	if (argc < 5) {
		fputs("cmstress-mesh is a helper program. Run 'cmstress mesh' instead.\n", stderr);
		return status;
	}
	rank.pattern = (enum pattern)strtoul(argv[1], NULL, 10);
	rank.patience_ns = strtoull(argv[2], NULL, 10) + 10 * SECOND;
	keep_mpi_on_tcp();
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank.number);
	MPI_Comm_size(MPI_COMM_WORLD, &rank.count);
	rank.report_lines = open_temporary_file();
	if (!rank.report_lines) {
		fprintf(stderr,
			"cmstress: rank %d cannot make a temporary file. Set TMPDIR to "
			"a writable directory.\n",
			rank.number);
		MPI_Abort(MPI_COMM_WORLD, STATUS_CANNOT_RUN);
	}
	if (rank.count > 1)
		status = take_part(&rank, argv + 3);
	else
		fputs("cmstress: mesh needs at least 2 ranks. Start it with mpirun or 'srun "
		      "--mpi', using the MPI that cmstress was built with.\n",
		      stderr);
	finalize(&rank, status);
	return status;
}
