/* An audit's report as a file: one that grows line by line, and that a later run can take up. */
#pragma once

#include "input/inputs.h"

typedef DC_VECTOR(const dc_input *) dc_input_list;

/* Takes out the inputs that have a whole and final line in the report, which need not exist. */
bool dc_report_leave_out(dc_input_list *inputs, dc_locator report, dc_error *err);
/* Whether `path` is the report that is being `resumed`, which may be NULL. */
bool dc_report_is_resumed(const char *path, const char *resumed);

/* Opens `path`, or if that is NULL or "-" copies standard output's descriptor. If it is the file that is
 * being `resumed`, it is continued on a fresh line. Otherwise it is emptied. */
bool dc_report_open(const char *path, const char *resumed, int *fd, dc_error *err);
