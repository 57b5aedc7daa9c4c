/* An audit's report as a file: one that grows line by line, and that a later run can take up. */
#ifndef DC_AUDIT_REPORT_H
#define DC_AUDIT_REPORT_H

#include "input/inputs.h"

/* Takes out the inputs that have a whole line in the report at `path`, which need not exist. */
bool dc_report_leave_out(dc_inputs *inputs, const char *path, dc_error *err);

/* Opens `path`, or if that is NULL or "-" copies standard output's descriptor. If it is the file that is
 * being `resumed`, which may be NULL, it is continued on a fresh line. Otherwise it is emptied, unless it is
 * named among the `inputs`. */
bool dc_report_open(const char *path, const char *resumed, const dc_input_options *inputs, int *fd,
                    dc_error *err);

#endif
