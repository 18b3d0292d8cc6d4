#include <time.h>

#include "conf/tool.h"
#include "lib/child.h"
#include "lib/log.h"
#include "net/monitor.h"
#include "net/ring.h"
#include "net/web.h"

#define RETRY_US 2000
#define METRICS_MAX ((size_t)1 << 20)

struct errand {
	LIST_ENTRY(errand) entry;
	struct exchange *exchange;
	uint64_t id;
	enum msg_type type;
	enum proc server; /* who may answer besides auth */
	bool admit;
	void (*done)(struct exchange *, void *, const struct msg_reply *);
	void *arg;

	TAILQ_ENTRY(errand) backlog_entry;
	struct buf message; /* until it is sent */
};

static struct imsg_chan *to_auth;
static struct map errands;
static uint64_t first_id, next_id;

/* These wait here while auth is behind, where a disconnect can free them. */
static TAILQ_HEAD(, errand) backlog = TAILQ_HEAD_INITIALIZER(backlog);
static struct event *retry;

static void
leave_backlog(struct errand *errand)
{
	TAILQ_REMOVE(&backlog, errand, backlog_entry);
	errand->exchange->unsent -= errand->message.len;
	buf_free(&errand->message);
}

static void
send_backlog(int fd UNUSED, short what UNUSED, void *arg UNUSED)
{
	struct errand *errand;

	while ((errand = TAILQ_FIRST(&backlog)) != NULL) {
		if (imsg_congested(to_auth)) {
			if (!evtimer_pending(retry, NULL))
				net_set_timer(retry, RETRY_US);
			return;
		}
		imsg_send(to_auth, errand->type, errand->id,
		    buf_span(&errand->message));
		leave_backlog(errand);
	}
}

static void
start(struct exchange *x, struct errand *errand)
{
	errand->exchange = x;
	errand->id = next_id++;
	map_put(&errands, MAP_KEY(errand->id), errand);
	LIST_INSERT_HEAD(&x->errands, errand, entry);
	TAILQ_INSERT_TAIL(&backlog, errand, backlog_entry);
	x->unsent += errand->message.len;
	connection_enter(x->connection, PHASE_WAITING);
	send_backlog(-1, 0, NULL);
}

static void
forget(struct errand *errand)
{
	map_remove(&errands, MAP_KEY(errand->id));
	LIST_REMOVE(errand, entry);
}

static enum proc
server_of(const struct ask *ask)
{
	const struct tool *tool;

	if (ask->method == MCP_ADMIT)
		return PROC_AUTH;
	if (ask->method != MCP_TOOLS_CALL)
		return PROC_DB;
	tool = map_get(&net.conf->tools_by_name, span_of(ask->name));
	if (tool == NULL)
		return PROC_AUTH;
	return tool->write ? PROC_WRITER : PROC_DB;
}

void
ring_ask(struct exchange *x, const struct msg_request *request,
    void (*done)(struct exchange *, void *, const struct msg_reply *),
    void *arg)
{
	struct errand *errand = ARENA_NEW(&x->arena, struct errand);

	errand->type = MSG_REQUEST;
	errand->server = server_of(&request->ask);
	errand->admit = request->ask.method == MCP_ADMIT;
	errand->done = done;
	errand->arg = arg;
	msg_request_pack(&errand->message, request);
	start(x, errand);
}

void
ring_ask_web(struct exchange *x, const struct msg_web_request *request)
{
	struct errand *errand = ARENA_NEW(&x->arena, struct errand);

	errand->type = MSG_WEB_REQUEST;
	errand->server = PROC_AUTH;
	msg_web_request_pack(&errand->message, request);
	start(x, errand);
}

void
ring_cancel(struct exchange *x)
{
	struct errand *errand;

	while ((errand = LIST_FIRST(&x->errands)) != NULL) {
		if (errand->message.len > 0)
			leave_backlog(errand);
		else
			imsg_send(to_auth, MSG_CANCEL, errand->id, SPAN(""));
		forget(errand);
	}
}

/*
 * Finds the errand that a message answers, which is NULL if it was called off.
 * False if the sender cannot have been asked that.
 */
static bool
find(uint64_t id, enum msg_type type, enum proc sender, struct errand **found)
{
	struct errand *errand = *found = map_get(&errands, MAP_KEY(id));

	if (errand == NULL)
		return id >= first_id && id < next_id;
	return errand->type == type && errand->message.len == 0 &&
	    (sender == PROC_AUTH || sender == errand->server);
}

static bool
is_object(struct span json)
{
	return span_starts(json, "{") && span_ends(json, "}");
}

static bool
on_reply(void *arg, const struct imsg *imsg)
{
	enum proc sender = *(enum proc *)arg;
	struct msg_reply reply;
	struct errand *errand;

	if (!msg_reply_unpack(imsg->body, &reply) ||
	    !find(imsg->id, MSG_REQUEST, sender, &errand))
		return false;
	if (reply.kind == REPLY_RESULT || reply.kind == REPLY_ERROR ?
		!is_object(reply.json) :
		sender != PROC_AUTH)
		return false;
	if (errand == NULL)
		return true;
	if (reply.kind == (errand->admit ? REPLY_RESULT : REPLY_ADMITTED))
		return false;
	forget(errand);
	errand->done(errand->exchange, errand->arg, &reply);
	connection_resume(errand->exchange->connection);
	return true;
}

static bool
on_web_reply(void *sender UNUSED, const struct imsg *imsg)
{
	struct msg_web_reply reply;
	struct errand *errand;

	if (!msg_web_reply_unpack(imsg->body, &reply) ||
	    !web_fields_allowed(reply.headers) ||
	    !find(imsg->id, MSG_WEB_REQUEST, PROC_AUTH, &errand))
		return false;
	if (errand == NULL)
		return true;
	forget(errand);
	exchange_reply(
	    errand->exchange, reply.status, reply.headers, reply.body);
	connection_resume(errand->exchange->connection);
	return true;
}

static bool
on_metrics(void *sender, const struct imsg *imsg)
{
	return monitor_set_metrics(*(enum proc *)sender, imsg->body);
}

static bool
on_health(void *sender UNUSED, const struct imsg *imsg)
{
	monitor_set_health(imsg->id == 1);
	return imsg->id <= 1;
}

static const struct imsg_rule from_auth[] = {
	{ MSG_REPLY, IMSG_BODY_MAX, on_reply },
	{ MSG_WEB_REPLY, IMSG_BODY_MAX, on_web_reply },
	{ MSG_METRICS, METRICS_MAX, on_metrics },
	{ 0 },
};

static const struct imsg_rule from_db[] = {
	{ MSG_REPLY, IMSG_BODY_MAX, on_reply },
	{ MSG_HEALTH, 0, on_health },
	{ MSG_METRICS, METRICS_MAX, on_metrics },
	{ 0 },
};

static const struct imsg_rule from_writer[] = {
	{ MSG_REPLY, IMSG_BODY_MAX, on_reply },
	{ MSG_METRICS, METRICS_MAX, on_metrics },
	{ 0 },
};

static struct imsg_chan *
open_peer(const int peers[PROCS], enum proc peer, const struct imsg_rule *rules)
{
	static enum proc senders[PROCS];

	senders[peer] = peer;
	return imsg_open(
	    net.base, peers[peer], rules, child_peer_lost, &senders[peer]);
}

void
ring_init(const int peers[PROCS])
{
	struct timespec now;

	/*
	 * No net makes a million calls a second.  So counting from the time
	 * keeps apart the ids that generations write to one audit log.
	 */
	if (clock_gettime(CLOCK_REALTIME, &now) == -1)
		fatal("clock_gettime");
	first_id = next_id =
	    (uint64_t)(now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000);
	retry = xcheck(evtimer_new(net.base, send_backlog, NULL));
	to_auth = open_peer(peers, PROC_AUTH, from_auth);
	open_peer(peers, PROC_DB, from_db);
	if (peers[PROC_WRITER] != -1)
		open_peer(peers, PROC_WRITER, from_writer);
}
