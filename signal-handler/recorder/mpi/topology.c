#include "signal-handler/recorder/mpi/topology.h"

#include <stdlib.h>
#include <string.h>

static void set_both_sides(struct neighbours *found, int count) {
    found->counts[SIDE_GIVEN] = found->counts[SIDE_TAKEN] = count;
    memcpy(found->ranks[SIDE_TAKEN], found->ranks[SIDE_GIVEN], sizeof found->ranks[SIDE_GIVEN]);
}

static void find_in_grid(MPI_Comm comm, struct neighbours *found) {
    int dimensions = 0, *ranks = found->ranks[SIDE_GIVEN];
    abi.Cartdim_get(comm, &dimensions);
    if (dimensions > AMOUNT_RUN_LIMIT / 2)
        return;
    for (int axis = 0; axis < dimensions; axis++, ranks += 2)
        abi.Cart_shift(comm, axis, 1, ranks, ranks + 1);
    set_both_sides(found, 2 * dimensions);
}

static void find_in_graph(MPI_Comm comm, int own, struct neighbours *found) {
    int count = 0;
    abi.Graph_neighbors_count(comm, own, &count);
    if (count > AMOUNT_RUN_LIMIT)
        return;
    abi.Graph_neighbors(comm, own, count, found->ranks[SIDE_GIVEN]);
    set_both_sides(found, count);
}

static void find_in_distributed_graph(MPI_Comm comm, struct neighbours *found) {
    int in = 0, out = 0, weighted, weights[SIDE_COUNT][AMOUNT_RUN_LIMIT];
    abi.Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    if (in > AMOUNT_RUN_LIMIT || out > AMOUNT_RUN_LIMIT)
        return;
    abi.Dist_graph_neighbors(comm, in, found->ranks[SIDE_TAKEN], weights[SIDE_TAKEN], out,
                             found->ranks[SIDE_GIVEN], weights[SIDE_GIVEN]);
    found->counts[SIDE_TAKEN] = in;
    found->counts[SIDE_GIVEN] = out;
}

const struct neighbours *neighbours_find(uint16_t index, MPI_Comm comm) {
    struct neighbours *found = calloc(1, sizeof *found);
    if (!found)
        return NULL;
    int topology = MPI_UNDEFINED;
    found->counts[SIDE_GIVEN] = found->counts[SIDE_TAKEN] = -1;
    abi.Topo_test(comm, &topology);
    if (topology == MPI_CART)
        find_in_grid(comm, found);
    else if (topology == MPI_GRAPH)
        find_in_graph(comm, memberships[index].own, found);
    else if (topology == MPI_DIST_GRAPH)
        find_in_distributed_graph(comm, found);
    return memberships[index].neighbours = found;
}
