// Each call has a wrapper for each of its names: MPI_Send and PMPI_Send, and from MPI 4 on
// MPI_Send_c and PMPI_Send_c. A program mostly uses one such family. The kernel maps the pages
// around those that are used, so each family is compiled by itself, which keeps its code together.
#pragma once

#pragma GCC visibility push(hidden)

// A list of these ends with one that has no wrapper.
struct binding {
    char name[40];
    void *wrapper;
    void *next; // the variable that holds the function which the wrapper calls
};

extern const struct binding MPI_bindings[], PMPI_bindings[], MPI_bindings_c[], PMPI_bindings_c[];

#pragma GCC visibility pop
