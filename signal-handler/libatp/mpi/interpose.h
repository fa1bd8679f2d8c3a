// Getting between a program and its MPI library, without a say in which library that is.
//
// libatp exports no name of MPI's, so the loader binds every name as it would without ATP. Instead,
// the symbol tables of MPI's own modules are changed in memory, so that each definition that ATP
// follows has the address of a trampoline that leads to it. The slots that the loader has already
// bound to that very definition get the same address.
#pragma once

#include "signal-handler/libatp/loader/load_watch.h"

load_handler mpi_interpose;
