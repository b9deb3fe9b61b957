// Runs a CUDA kernel on the CPU, one block at a time, with a coroutine for each thread.
#include <cstring>
#include <ucontext.h>

extern "C" double ceil(double), floor(double), round(double), rint(double), fabs(double), sqrt(double), exp(double),
    exp2(double), log(double), log2(double), sin(double), cos(double), cosh(double), tanh(double), pow(double, double),
    fmin(double, double), fmax(double, double), fma(double, double, double);

#define __global__
#define __device__
#define __shared__ static

struct dim3 { unsigned x, y, z; } threadIdx, blockIdx, blockDim, gridDim;
typedef void Kernel(const int *, int *, int);

const int UNSET = -7;
// Zeros come before the input, for a kernel that reads too early.
int padded[2][CELLS], (&input)[CELLS] = padded[1];
int output[CELLS], pool[4096], slots[1024], exited[32], size, self, threads;
bool done[1024], is_backwards;
void (*before_block)() = [] {};
char stacks[1024][16384];
ucontext_t scheduler, contexts[1024];
Kernel *running;

struct Barrier {
    int arrived, round;
    void wait(int members, const int &excused = 0) {
        int mine = round;
        for (arrived++; round == mine;)
            if (arrived + excused == members) arrived = 0, round++;
            else swapcontext(&contexts[self], &scheduler);
    }
} block_barrier, warp_barriers[32];

void __syncthreads() { block_barrier.wait(threads); }

// What `read` makes of the `value` of each lane in the warp. One that has exited is not waited for, and holds rubbish.
template <class Read> int exchange(int value, Read read) {
    slots[self] = value;
    warp_barriers[self / 32].wait(32, exited[self / 32]);
    value = read(slots + self / 32 * 32, self % 32);
    warp_barriers[self / 32].wait(32, exited[self / 32]);
    return value;
}

// Lanes are counted within parts of `width`. A thread that asks for one outside its part keeps its own value.
int from_lane(int value, int wanted, int width) {
    bool is_inside = wanted >= 0 && wanted < width;
    return exchange(value, [=](int *lanes, int lane) { return is_inside ? lanes[lane / width * width + wanted] : value; });
}

int __shfl_sync(unsigned, int value, int lane, int width = 32) { return from_lane(value, lane % width, width); }
int __shfl_up_sync(unsigned, int value, int by, int width = 32) { return from_lane(value, self % 32 % width - by, width); }
int __shfl_down_sync(unsigned, int value, int by, int width = 32) { return from_lane(value, self % 32 % width + by, width); }

// A lane may read from an earlier part, but not from a later one.
int __shfl_xor_sync(unsigned, int value, int bits, int width = 32) {
    return exchange(value, [=](int *lanes, int lane) { return (lane ^ bits) / width > lane / width ? value : lanes[lane ^ bits]; });
}

// Joins the `value` of each lane in `mask`.
template <class Join> int fold(unsigned mask, int value, Join join) {
    return exchange(value, [=](int *lanes, int own) {
        int whole = value;
        for (int lane = 0; lane < 32; lane++)
            if (mask >> lane & 1 && lane != own && !done[self - own + lane]) whole = join(whole, lanes[lane]);
        return whole;
    });
}

// A functor of cooperative groups, and the intrinsic that does the same.
#define REDUCTION(functor, name, joined) \
    namespace cg { template <class T> struct functor { T operator()(T a, T b) const { return joined; } }; } \
    int __reduce_##name##_sync(unsigned mask, int value) { return fold(mask, value, cg::functor<int>()); }
REDUCTION(plus, add, a + b) REDUCTION(less, min, a < b ? a : b) REDUCTION(greater, max, a < b ? b : a)
REDUCTION(bit_and, and, a & b) REDUCTION(bit_or, or, a | b) REDUCTION(bit_xor, xor, a ^ b)

unsigned __ballot_sync(unsigned mask, bool vote) { return __reduce_or_sync(mask, vote << self % 32); }
int __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
int __all_sync(unsigned mask, bool vote) { return __ballot_sync(mask, !vote) == 0; }
int __popc(unsigned bits) { return __builtin_popcount(bits); }
int atomicAdd(int *address, int value) { return (*address += value) - value; }
template <class A, class B> auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> auto max(A a, B b) { return a < b ? b : a; }
void atomicMax(int *address, int value) { *address = max(*address, value); }

namespace cg {
template <int WIDTH> struct Tile {
    int first = self % 32 / WIDTH * WIDTH;
    unsigned mask = ~0u >> (32 - WIDTH) << first;
    unsigned thread_rank() { return self % WIDTH; }
    int shfl(int value, int lane) { return __shfl_sync(mask, value, lane, WIDTH); }
    unsigned ballot(bool vote) { return __ballot_sync(mask, vote) >> first; }
    int any(bool vote) { return __any_sync(mask, vote); }
    int all(bool vote) { return __all_sync(mask, vote); }
};

int this_thread_block() { return 0; }
template <int WIDTH> Tile<WIDTH> tiled_partition(int) { return {}; }
template <class Group, class Join> int reduce(Group tile, int value, Join join) { return fold(tile.mask, value, join); }
}

struct int2 { int x, y; };
struct uint2 { unsigned x, y; };
struct int4 { int x, y, z, w; };
int2 make_int2(int x, int y) { return {x, y}; }

// Returns false if some thread waits for ever.
bool run_block() {
    memset(exited, 0, sizeof exited);
    for (self = 0; self < threads; self++) {
        getcontext(&contexts[self]);
        contexts[self].uc_stack = {stacks[self], 0, sizeof stacks[self]};
        contexts[self].uc_link = &scheduler;
        makecontext(&contexts[self], [] { running(input, output, size), done[self] = true; }, 0);
        done[self] = false;
    }
    for (int pass = 0, left = threads; left > 0; pass++) {
        if (pass > 1000) return false;
        for (int turn = 0; turn < threads; turn++) {
            self = is_backwards ? threads - 1 - turn : turn;
            if (done[self]) continue;
            threadIdx = {self % blockDim.x, self / blockDim.x % blockDim.y, self / blockDim.x / blockDim.y};
            swapcontext(&scheduler, &contexts[self]);
            if (done[self]) left--, exited[self / 32]++, slots[self] = UNSET - is_backwards;
        }
    }
    return true;
}

// Prints a checksum of the output, or what went wrong.
void launch(Kernel *kernel, dim3 grid, dim3 block, int shared_bytes, int n) {
    running = kernel, gridDim = grid, blockDim = block, size = n, threads = block.x * block.y * block.z;
    fill_input(input), memset(output, 0, sizeof output);
    for (int &cell : pool) cell = UNSET - is_backwards;
    for (int turn = 0, blocks = grid.x * grid.y * grid.z; turn < blocks; turn++) {
        int at = is_backwards ? blocks - 1 - turn : turn;
        before_block();
        blockIdx = {at % grid.x, at / grid.x % grid.y, at / grid.x / grid.y};
        if (!run_block()) return (void)puts("deadlock");
    }
    if (pool[shared_bytes / 4] != UNSET - is_backwards) return (void)puts("overrun");
    print_checksum(output);
}
