// Crashes under a class template in a namespace, by way of a lambda.
#include <map>
#include <string>
#include <vector>

namespace mesh {
template <typename Index> struct Grid {
    int *volatile cells = nullptr;

    __attribute__((noinline)) void relax(int sweeps) const {
        auto sweep = [this](int cell) { cells[cell] = 1; }; // lambda
        for (int i = 0; i < sweeps; i++)
            sweep(i);
    }
};
} // namespace mesh

int main(int argc, char **) {
    mesh::Grid<std::map<std::string, std::vector<double>>> grid;
    grid.relax(argc);
    return grid.cells != nullptr;
}
