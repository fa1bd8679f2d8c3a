// As much of MPICH's ABI as the recorder needs, so that it can be built without MPICH. Intel MPI,
// MVAPICH and Cray's MPI share it. tests/e2e/test_abi.py holds it against the real headers.
#pragma once

typedef int MPI_Comm;
typedef int MPI_Datatype;
typedef struct ADIOI_FileD *MPI_File;
typedef int MPI_Group;
typedef int MPI_Info;
typedef int MPI_Message;
typedef int MPI_Op;
typedef int MPI_Request;
typedef int MPI_Win;
typedef long MPI_Aint;
typedef long MPI_Count;
typedef long MPI_Offset;

typedef struct {
    int bytes_and_cancelled[2];
    int MPI_SOURCE, MPI_TAG, MPI_ERROR;
} MPI_Status;

enum {
    MPI_SUCCESS = 0,
    MPI_ANY_SOURCE = -2,
    MPI_PROC_NULL = -1,
    MPI_ANY_TAG = -1,
    MPI_UNDEFINED = -32766,
    MPI_GRAPH = 1,
    MPI_CART = 2,
    MPI_DIST_GRAPH = 3,
    MPI_LOCK_EXCLUSIVE = 234,
    MPI_LOCK_SHARED = 235,
    MPI_MODE_NOCHECK = 1024,
    MPI_THREAD_MULTIPLE = 3,
};

#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)
