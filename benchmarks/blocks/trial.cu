// A program for `warpbook measure advice`: product_nt at n = 2048, with the block that it is compiled for.

#include "host.cuh"
#include "training.cu"

int main() {
    const unsigned n = 2048;
    const auto cover = [](dim3 block) {
        return Launch{product_nt, n, block, {(n + block.x - 1) / block.x, (n + block.y - 1) / block.y}};
    };
    Bench bench;
    const Launch launch = cover({BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z});
    if (bench.checksum(launch) != bench.checksum(cover({16, 16}))) return puts("error: wrong result"), 1;
    printf("kernel ms: %f\n", bench.time_ms(launch));
}
