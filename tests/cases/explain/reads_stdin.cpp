// Without an input file, rank 0 falls back to standard input, where nobody types.
// trigger: request
// suspects: 0
// says: (standard input|\bstdin\b|descriptor 0|fd 0)
#include <iostream>
#include <mpi.h>
#include <string>
#include <unistd.h>

__attribute__((noinline)) int count_commands(std::istream &script) {
    int commands = 0;
    for (std::string line; std::getline(script, line);) // at: 0
        commands++;
    return commands;
}

int main(int argc, char **argv) {
    int rank, commands = 0, terminal[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && pipe(terminal) == 0) {
        dup2(terminal[0],
             STDIN_FILENO); // The checker gives /dev/null, so this stands in for a terminal.
        std::cout << "ready" << std::endl;
        commands = count_commands(std::cin); // at: 0
    }
    MPI_Bcast(&commands, 1, MPI_INT, 0, MPI_COMM_WORLD); // at: 1-5
    MPI_Finalize();
    return 0;
}
