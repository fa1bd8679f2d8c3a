// Crashes under frames that hold C++'s kinds of variables. It needs no MPI.
#include <string>
#include <vector>

#define APART __attribute__((noinline))

namespace mesh {

enum class Side : unsigned char { West, East = 200 };

struct Named {
    std::string name = "inner block";
};

class Block : public Named {
  public:
    static int count;
    int *cells = nullptr;
    Side side = Side::East;

    virtual ~Block() = default;

    APART int fill(const std::vector<double> &weights, const std::string &label, int &index) {
        cells[index] = static_cast<int>(weights.size() + label.size()); // FAILS
        __asm__ volatile("" : : "r"(&weights), "r"(&label), "r"(&index), "r"(this) : "memory");
        return index;
    }
};

template <typename Number> APART int refine(Block &block, Number factor) {
    std::vector<double> weights(8, factor);
    std::string label = "a label that is too long for the string's own buffer";
    int index = 17;
    auto visit = [&](int extra) { return block.fill(weights, label, index) + extra; };
    return visit(5) + static_cast<int>(factor);
}

} // namespace mesh

int main(int argc, char **) {
    mesh::Block block;
    return mesh::refine(block, 0.5 * argc) + 1;
}
