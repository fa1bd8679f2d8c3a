// What the user or the site has set one of Open MPI's parameters to.
#pragma once

// "orte_fork_agent" for the variable "OMPI_MCA_orte_fork_agent".
const char *mca_parameter_name(const char *variable);
// The parameter's value in the environment, or else in the files of the user and of the
// installation that the command `launcher` belongs to. NULL if it has none. The caller frees it.
char *mca_parameter_read(const char *variable, const char *launcher);
