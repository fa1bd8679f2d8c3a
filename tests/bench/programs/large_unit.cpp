// A compilation unit with the debug information that the standard containers bring: types, inline
// functions and their lines. It has one external symbol, so that it can be linked in many times.
#include <algorithm>
#include <map>
#include <vector>

namespace {

template <int Level> struct cell {
    double value;
    bool operator<(const cell &other) const {
        return value < other.value;
    }
};

template <int Level> __attribute__((noinline)) double descend(void (*at_bottom)(), double seed) {
    std::vector<cell<Level>> cells(3, cell<Level>{seed});
    std::map<cell<Level>, int> counts;
    std::sort(cells.begin(), cells.end());
    for (const cell<Level> &each : cells)
        counts[each]++;
    return descend<Level - 1>(at_bottom, seed + 1) + counts.begin()->first.value;
}

template <> double descend<0>(void (*at_bottom)(), double seed) {
    at_bottom();
    return seed;
}

} // namespace

extern "C" void enter_unit(void (*at_bottom)()) {
    descend<12>(at_bottom, 0);
}
