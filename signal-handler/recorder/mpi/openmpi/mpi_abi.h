// As much of Open MPI's ABI as the recorder needs, so that it can be built without Open MPI.
// tests/e2e/test_abi.py holds it against the real headers.
#pragma once

#include <stddef.h>

#define OPEN_MPI 1

typedef struct ompi_communicator_t *MPI_Comm;
typedef struct ompi_datatype_t *MPI_Datatype;
typedef struct ompi_file_t *MPI_File;
typedef struct ompi_group_t *MPI_Group;
typedef struct ompi_info_t *MPI_Info;
typedef struct ompi_message_t *MPI_Message;
typedef struct ompi_op_t *MPI_Op;
typedef struct ompi_request_t *MPI_Request;
typedef struct ompi_win_t *MPI_Win;
typedef ptrdiff_t MPI_Aint;
typedef long long MPI_Count;
typedef long long MPI_Offset;

typedef struct {
    int MPI_SOURCE, MPI_TAG, MPI_ERROR, cancelled;
    size_t bytes;
} MPI_Status;

enum {
    MPI_SUCCESS = 0,
    MPI_ANY_SOURCE = -1,
    MPI_PROC_NULL = -2,
    MPI_ANY_TAG = -1,
    MPI_UNDEFINED = -32766,
    MPI_CART = 1,
    MPI_GRAPH = 2,
    MPI_DIST_GRAPH = 3,
    MPI_LOCK_EXCLUSIVE = 1,
    MPI_LOCK_SHARED = 2,
    MPI_MODE_NOCHECK = 1,
    MPI_THREAD_MULTIPLE = 3,
};

#define MPI_IN_PLACE ((void *)1)
#define MPI_STATUS_IGNORE ((MPI_Status *)0)
#define MPI_STATUSES_IGNORE ((MPI_Status *)0)
