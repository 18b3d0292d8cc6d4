/*
 * A config's text on its way to the keyword tables, private to conf/: the
 * bundle of files, the tree that parse.y makes of each, and the errors.
 */
#ifndef CONF_SOURCE_H
#define CONF_SOURCE_H

#include <sys/stat.h>

#include "conf/line.h"

#define SOURCE_ERRORS_MAX 50

enum item_kind {
	ITEM_WORD,
	ITEM_STRING,
	ITEM_MACRO, /* $name, until it is expanded */
	ITEM_BLOCK
};

struct item {
	struct item *next;
	enum item_kind kind;
	struct where where;
	const char *text;
	struct sentence *block;
	bool expanded; /* from a macro, where a string may serve as a word */
};

/* One statement as written. */
struct sentence {
	struct sentence *next;
	struct where where;
	const char *defines; /* the macro, in "name = items" */
	struct item *items;
	bool known; /* some keyword has read it */
};

struct source_error {
	struct where where;
	const char *text;
};

struct source {
	struct where top;	   /* for errors that are about no one line */
	const char *folder;	   /* where a relative top file starts */
	const char *default_state; /* found by the parent, as it needs $HOME */
	bool sealed;		   /* the bundle is all that there is */
	struct buf bundle;
	struct map files;  /* to a struct span */
	struct map macros; /* to a struct macro */
	struct map trusts; /* by network and port, to find twins */
	size_t text_read;  /* a file counts each time that it is named */
	size_t items; /* made so far, against runaway includes and macros */
	struct source_error errors[SOURCE_ERRORS_MAX];
	size_t error_count; /* also those that were not kept */
};

/* load.c; conf_build() frees a config that has errors */
struct conf *conf_new(void);
struct conf *conf_build(struct conf *, const struct conf_module *const *,
    struct buf *errors);

/* source.c */
void source_open(struct conf *, const char *path, char *const *macros,
    size_t count);
void source_unbundle(struct conf *, struct span bundle);
const char *source_path(struct conf *, const char *beside, const char *path);
const char *source_absolute(struct conf *, const char *path);
int source_open_file(const char *path,
    struct stat *); /* if it is a plain one */
void where_report(struct buf *errors, struct where, const char *);
void source_report(struct source *, struct buf *errors);
void source_free(struct source *);

/* parse.y */
struct sentence *parse_text(struct conf *, const char *file, const char *text);
struct item *item_new(struct conf *, enum item_kind, struct where,
    const char *text);

/* expand.c */
void expand_define(struct conf *, const char *name_and_value);
struct sentence *expand_top(struct conf *);

/* keyword.c */
void keyword_read(struct conf *, struct where block, struct sentence *,
    const struct conf_module *const *, void *object);

#endif
