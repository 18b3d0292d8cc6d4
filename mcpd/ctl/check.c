/* mcpctl check: the config against the files and servers that it names. */
#include <sys/stat.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "conf/signin.h"
#include "ctl/check.h"
#include "lib/folder.h"
#include "lib/jsonw.h"
#include "parent/setup.h"
#include "sql/conn.h"

#define FILES "files"

static const char *const level_names[] = {
	[LEVEL_OK] = "ok", [LEVEL_WARNING] = "warning", [LEVEL_ERROR] = "error"
};

static unsigned counts[NITEMS(level_names)];
static struct buf json; /* an open array of the findings */

void
finding(enum level level, const char *subject, const char *format, ...)
{
	struct buf message = { 0 };
	va_list ap;

	va_start(ap, format);
	buf_vprintf(&message, format, ap);
	va_end(ap);
	counts[level]++;
	jw_object(&json, NULL);
	jw_string(&json, "level", level_names[level]);
	jw_string(&json, "subject", subject);
	jw_span(&json, "message", buf_span(&message));
	jw_object_end(&json);
	if (!ctl_json)
		ctl_say("%-8s%s: %s", level_names[level], subject,
		    buf_str(&message));
	buf_free(&message);
}

bool
finding_lines(const char *subject, struct buf *lines)
{
	const bool any = lines->len > 0;

	for (struct span rest = buf_span(lines); rest.len > 0;) {
		const struct span line = span_field(&rest, '\n');

		finding(LEVEL_ERROR, subject, "%.*s", SPAN_ARG(line));
	}
	buf_free(lines);
	return any;
}

bool
secret_at_hand(const struct secret *secret)
{
	return secret == NULL || secret->value.len > 0;
}

/* A file that is not there yet is made with the right mode. */
static void
forbid_mode(const char *path, mode_t forbidden, enum level level,
    const char *danger, const char *change)
{
	struct buf word = { 0 };
	struct stat st;

	if (path == NULL || stat(path, &st) == -1 ||
	    (st.st_mode & forbidden) == 0)
		return;
	add_shell_word(&word, path);
	finding(level, FILES, "%s has mode %04o, so %s; run: chmod %s %s", path,
	    (unsigned)st.st_mode & 07777, danger, change, buf_str(&word));
	buf_free(&word);
}

/* Unlike the secrets, it is opened by db, which is no longer root. */
static void
check_ca(const struct host *host, const struct user *user)
{
	struct stat st;
	mode_t bit;

	if (stat(host->ca, &st) == -1) {
		finding(LEVEL_ERROR, FILES,
		    "%s:%d: %s: %s; name the certificate of the authority that "
		    "signed the database's",
		    host->where.file, host->where.line, host->ca,
		    strerror(errno));
		return;
	}
	bit = st.st_gid == user->gid ? S_IRGRP : S_IROTH;
	if (st.st_uid != user->uid && (st.st_mode & bit) == 0)
		finding(LEVEL_ERROR, FILES,
		    "mcpd cannot read %s once it has dropped root; run: chmod "
		    "644 %s",
		    host->ca, host->ca);
}

static void
check_user(const struct conf *conf)
{
	const struct database *database;
	const struct host *host;
	struct buf errors = { 0 };
	struct user user;

	if (user_find(&user, conf->user, USUAL_USER, &errors) == -1) {
		finding_lines("user", &errors);
		return;
	}
	if (user.fallback)
		finding(LEVEL_WARNING, "user",
		    "there is no user " USUAL_USER ", so mcpd would share "
		    "\"" FALLBACK_USER "\" with other programs; add that user, "
		    "or a user line");
	TAILQ_FOREACH(database, &conf->databases, entry)
		TAILQ_FOREACH(host, &database->hosts, entry)
			if (host->ca != NULL)
				check_ca(host, &user);
}

static void
check_files(struct conf *conf)
{
	const unsigned before = counts[LEVEL_WARNING] + counts[LEVEL_ERROR];
	const struct conf_file *file;
	struct buf errors = { 0 };

	if (conf_read_secrets(conf, &errors) == -1)
		finding_lines(FILES, &errors);
	SLIST_FOREACH(file, &conf->files, entry)
	forbid_mode(file->path, S_IWOTH, LEVEL_ERROR,
	    "anyone can change what mcpd allows or says", "o-w");
	forbid_mode(conf->state, S_IWOTH, LEVEL_ERROR,
	    "anyone can replace the control socket", "o-w");
	forbid_mode(conf->store_folder, S_IRWXG | S_IRWXO, LEVEL_WARNING,
	    "others can reach the token store", "700");
	forbid_mode(conf->audit, S_IRWXO, LEVEL_WARNING,
	    "anyone can see who asked what", "o-rwx");
	if (counts[LEVEL_WARNING] + counts[LEVEL_ERROR] == before)
		finding(LEVEL_OK, FILES,
		    "every secret can be read, and by nobody else");
}

static void
check_all(struct conf *conf)
{
	const struct database *database;

	finding(LEVEL_OK, "config", "%s is valid", ctl_conf_path());
	check_files(conf);
	check_user(conf);
	if (conf->certificate != NULL)
		check_certificate(conf);
	conn_library_init();
	TAILQ_FOREACH(database, &conf->databases, entry)
		check_database(conf, database);
	if (conf->signin != NULL && conf->signin->oidc != NULL)
		check_provider(conf);
}

static int
run(int argc, char **argv)
{
	struct buf errors = { 0 };
	struct conf *conf;

	if (getopt(argc, argv, "") != -1 || optind != argc)
		ctl_usage();
	jw_array(&json, NULL);
	if ((conf = ctl_try_conf(&errors)) != NULL)
		check_all(conf);
	else
		finding_lines("config", &errors);
	jw_array_end(&json);
	if (ctl_json)
		ctl_print_json_text(buf_span(&json));
	else
		ctl_say("errors: %u, warnings: %u", counts[LEVEL_ERROR],
		    counts[LEVEL_WARNING]);
	return counts[LEVEL_ERROR] > 0;
}

const struct command check_command = { "check", "", run };
