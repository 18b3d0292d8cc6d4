/* What the audit log's finished calls add up to, for mcpctl audit -S. */
#ifndef CTL_SUMMARY_H
#define CTL_SUMMARY_H

#include "ctl/ctl.h"

/* Counts a line that has an outcome.  It is slow at slow_ms or more. */
void summary_add(const json_t *line, double slow_ms);

/* Prints it, and frees it. */
void summary_print(void);

#endif
