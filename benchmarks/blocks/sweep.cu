// Times the launches that `warpbook advise FILE --show candidates --format csv` lists, read from standard input.
// Each is timed in two shuffled passes. It passes if its output is that of the first listed for its kernel and size.

#include "host.cuh"
#include "training.cu"
#include "unseen.cu"

#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#define NAMED(kernel) {#kernel, kernel}
const std::map<std::string, decltype(Launch::kernel)> KERNELS = {
    NAMED(map_flat), NAMED(map_rows), NAMED(map_columns), NAMED(map_outer), NAMED(map_iterate),
    NAMED(move_transpose), NAMED(move_symmetrise), NAMED(move_strided), NAMED(move_pool),
    NAMED(stencil_cross), NAMED(stencil_box), NAMED(stencil_vertical), NAMED(stencil_slabs),
    NAMED(matvec_rows), NAMED(matvec_columns), NAMED(matvec_warps),
    NAMED(shared_row_sums), NAMED(shared_total), NAMED(shared_histogram), NAMED(shared_table),
    NAMED(product_nn), NAMED(product_nt), NAMED(product_tn), NAMED(product_in_place),

    NAMED(layout_flip), NAMED(layout_rotate), NAMED(layout_split), NAMED(layout_enlarge), NAMED(layout_vectors),
    NAMED(image_gradient), NAMED(image_smear), NAMED(image_channels), NAMED(image_waves),
    NAMED(pairs_distances), NAMED(pairs_low_rank), NAMED(pairs_potential),
    NAMED(lines_running_sum), NAMED(lines_normalise), NAMED(lines_centre),
    NAMED(atomic_columns), NAMED(atomic_each_warp), NAMED(atomic_each_block), NAMED(atomic_count), NAMED(atomic_pairs),
};

struct Row {
    char name[64];
    Launch launch;
    bool is_right;
    float times[2];
};

int main() {
    Bench bench;
    std::vector<Row> rows;
    std::map<std::pair<std::string, int>, unsigned long long> expected;
    char line[512];
    for (int number = 1; fgets(line, sizeof line, stdin); number++) {
        if (number == 1) continue;
        Row row;
        auto &[kernel, n, block, grid] = row.launch;
        const int cells = sscanf(line, "%63[^,],%d,%u,%u,%u,%u,%u,%u", row.name, &n, &block.x, &block.y, &block.z, &grid.x, &grid.y, &grid.z);
        if (cells != 8 || !KERNELS.count(row.name) || n < 16 || n > MAX_N) {
            fprintf(stderr, "line %d is not a launch of a kernel of ours with n from 16 to %d\n", number, MAX_N);
            return 1;
        }
        kernel = KERNELS.at(row.name);
        const auto sum = bench.checksum(row.launch);
        row.is_right = sum != 0 && sum == expected.insert({{row.name, n}, sum}).first->second;
        rows.push_back(row);
    }

    std::vector<size_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::mt19937 random(0);
    for (int pass = 0; pass < 2; pass++) {
        std::shuffle(order.begin(), order.end(), random);
        for (size_t at : order) rows[at].times[pass] = bench.time_ms(rows[at].launch);
    }

    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    puts("kernel,device,n,block_x,block_y,block_z,time_ms,repeat_ms,status");
    for (const auto &[name, it, is_right, times] : rows)
        printf("%s,%s,%d,%u,%u,%u,%.4g,%.4g,%s\n", name, device.name, it.n, it.block.x, it.block.y, it.block.z, times[0], times[1],
               is_right ? "pass" : "wrong");
}
