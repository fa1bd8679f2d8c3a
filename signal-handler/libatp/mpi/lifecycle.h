// The start, end and abort of MPI.
#pragma once

// Reports an MPI error that is about to end the job.
void lifecycle_report_error(int code);
