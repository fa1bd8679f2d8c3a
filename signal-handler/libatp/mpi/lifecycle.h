// The start, end and abort of MPI.
#pragma once

// Reports an MPI error that is about to end the job.
void mpi_phases_report_error(int code);
