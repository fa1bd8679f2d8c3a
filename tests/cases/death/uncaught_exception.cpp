// A class template in a namespace throws on one rank, and nothing catches the exception.
// trigger: crash
// signal: SIGABRT
// suspects: 5
// status: 134
#include <mpi.h>
#include <stdexcept>
#include <unistd.h>
#include <vector>

namespace mesh {
template <typename Value, int Dimensions> struct Field {
    std::vector<Value> cells = std::vector<Value>(8 * Dimensions);

    __attribute__((noinline)) Value sample(std::size_t index) const {
        if (index >= cells.size())
            throw std::out_of_range("probe lies outside the field"); // at: 5
        return cells[index];
    }
};
} // namespace mesh

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mesh::Field<double, 3> pressure;
    if (rank == 5)
        usleep(300000);
    double probe = pressure.sample(5 * rank);                                    // at: 5
    MPI_Allreduce(MPI_IN_PLACE, &probe, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); // at: 0-4
    MPI_Finalize();
    return 0;
}
