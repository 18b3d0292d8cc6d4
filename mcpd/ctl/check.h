/* mcpctl check: its subjects, and the findings that they report. */
#ifndef CTL_CHECK_H
#define CTL_CHECK_H

#include "ctl/ctl.h"

enum level {
	LEVEL_OK,
	LEVEL_WARNING, /* mcpd works, but not as well or as safely as it could
			*/
	LEVEL_ERROR
};

/* Anything but LEVEL_OK says what is wrong, then "; " and the fix. */
void finding(enum level, const char *subject, const char *, ...) PRINTF(3, 4);

/* An error for each line of the buf, which is then emptied; false if none. */
bool finding_lines(const char *subject, struct buf *);

/* Whether the secret, if there is one, could be read. */
bool secret_at_hand(const struct secret *);

/* Each of these comes after the secrets have been read. */
void check_certificate(const struct conf *);
void check_database(const struct conf *, const struct database *);
void check_provider(const struct conf *);

#endif
