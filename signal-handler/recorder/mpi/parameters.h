// The type of each parameter in calls.def, by its name. COUNT and DISPLACEMENT depend on whether
// the call has large counts.
#pragma once

#define TYPE_sbuf const void *
#define TYPE_cbuf const void *
#define TYPE_rbuf void *
#define TYPE_count COUNT
#define TYPE_rcount COUNT
#define TYPE_tcount COUNT
#define TYPE_counts const COUNT *
#define TYPE_rcounts const COUNT *
#define TYPE_displs const DISPLACEMENT *
#define TYPE_rdispls const DISPLACEMENT *
#define TYPE_unit DISPLACEMENT
#define TYPE_offsets const MPI_Aint *
#define TYPE_roffsets const MPI_Aint *
#define TYPE_size MPI_Aint
#define TYPE_offset MPI_Offset
#define TYPE_type MPI_Datatype
#define TYPE_rtype MPI_Datatype
#define TYPE_ttype MPI_Datatype
#define TYPE_types const MPI_Datatype *
#define TYPE_rtypes const MPI_Datatype *
#define TYPE_dest int
#define TYPE_source int
#define TYPE_root int
#define TYPE_tag int
#define TYPE_rtag int
#define TYPE_total int
#define TYPE_number1 int
#define TYPE_number2 int
#define TYPE_number3 int
#define TYPE_list1 const int *
#define TYPE_list2 const int *
#define TYPE_list3 const int *
#define TYPE_list4 const int *
#define TYPE_flag int *
#define TYPE_done int *
#define TYPE_indices int *
#define TYPE_text const char *
#define TYPE_words char **
#define TYPE_word_lists char ***
#define TYPE_comm MPI_Comm
#define TYPE_bridge MPI_Comm
#define TYPE_made MPI_Comm *
#define TYPE_group MPI_Group
#define TYPE_info MPI_Info
#define TYPE_infos const MPI_Info *
#define TYPE_op MPI_Op
#define TYPE_handle MPI_Request
#define TYPE_request MPI_Request *
#define TYPE_status MPI_Status *
#define TYPE_message MPI_Message *
#define TYPE_file MPI_File
#define TYPE_new_file MPI_File *
#define TYPE_win MPI_Win
#define TYPE_new_win MPI_Win *

// "TYPE_a a, TYPE_b b" from "a, b".
#define P1(a) TYPE_##a a
#define P2(a, ...) P1(a), P1(__VA_ARGS__)
#define P3(a, ...) P1(a), P2(__VA_ARGS__)
#define P4(a, ...) P1(a), P3(__VA_ARGS__)
#define P5(a, ...) P1(a), P4(__VA_ARGS__)
#define P6(a, ...) P1(a), P5(__VA_ARGS__)
#define P7(a, ...) P1(a), P6(__VA_ARGS__)
#define P8(a, ...) P1(a), P7(__VA_ARGS__)
#define P9(a, ...) P1(a), P8(__VA_ARGS__)
#define P10(a, ...) P1(a), P9(__VA_ARGS__)
#define P11(a, ...) P1(a), P10(__VA_ARGS__)
#define P12(a, ...) P1(a), P11(__VA_ARGS__)
#define THIRTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, chosen, ...) chosen
#define PARAMETERS(...) \
    THIRTEENTH(__VA_ARGS__, P12, P11, P10, P9, P8, P7, P6, P5, P4, P3, P2, P1, )(__VA_ARGS__)
