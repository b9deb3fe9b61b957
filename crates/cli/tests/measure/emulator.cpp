// Stands in for libcuda and libnvrtc, so that the tests can run the CUDA back end with no GPU.
//
// "NVRTC" is the host's C++ compiler. A block's threads are coroutines that each run up to the next
// barrier, in alternating order, so a missing barrier gives a wrong result. Arrays end at a protected
// page, so an overrun is a crash. The clock is made up: it says nothing about any hardware.
//
// EMULATOR_DIR holds emulator.h and the compiled programs. To plant faults, EMULATOR_REPLACE is
// "old=>new" for the kernels' source, and EMULATOR_CRASH names a kernel that loses the device.

// Its longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE
#include "emulator.h"
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

namespace {

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700, LAUNCH_FAILED = 719 };
constexpr size_t MEMORY = 4 << 20, STACK = 64 << 10;
constexpr unsigned MAX_THREADS = 1024;
// The host issues a launch more slowly than a short kernel runs, unless a graph replays it.
constexpr double ISSUE_MS = 0.2;

using Entry = void (*)(void*, void*, void*, int, int, int);
struct Function {
    Entry entry;
    std::string name;
};

struct Launch {
    Function* function;
    Index grid, block;
    void* arrays[3];
    int sizes[3];
};
using Graph = std::vector<Launch>;

std::string setting(const char* name) { return getenv(name) ? getenv(name) : ""; }

int sticky_error;
double clock_ms;
Graph* capture;
std::map<uintptr_t, size_t> arrays;
// Launches since their output was last reset. Repeats are only timed, which keeps the tests quick.
std::set<std::array<uintptr_t, 2>> finished;

struct Thread {
    jmp_buf context;
    bool is_made, is_done;
} threads[MAX_THREADS], *running;
jmp_buf scheduler;
const Launch* current;

void thread_main() {
    for (;;) {
        const auto& [function, grid, block, arrays, sizes] = *current;
        function->entry(arrays[0], arrays[1], arrays[2], sizes[0], sizes[1], sizes[2]);
        running->is_done = true;
        __syncthreads();
    }
}

void resume(Thread* thread) {
    running = thread;
    if (_setjmp(scheduler)) return;
    if (running->is_made) _longjmp(running->context, 1);
    running->is_made = true;
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {malloc(STACK), 0, STACK};
    makecontext(&start, thread_main, 0);
    setcontext(&start);
}

// Fails if some threads wait at a barrier that others never reach.
bool run_block() {
    const unsigned count = blockDim.x * blockDim.y;
    for (unsigned at = 0; at < count; at++) threads[at].is_done = false;
    for (unsigned pass = blockIdx.x;; pass++) {
        unsigned done = 0;
        for (unsigned turn = 0; turn < count; turn++) {
            const unsigned at = pass % 2 ? count - 1 - turn : turn;
            threadIdx = {at % blockDim.x, at / blockDim.x, 0};
            resume(&threads[at]);
            done += threads[at].is_done;
        }
        if (done > 0) return done == count;
    }
}

// Returns its time: a tenth of a millisecond, and a microsecond for each block.
double run(const Launch& launch) {
    // As on a GPU, a kernel's fault shows only when the host waits.
    if (launch.function->name == setting("EMULATOR_CRASH")) sticky_error = ILLEGAL_ADDRESS;
    current = &launch, blockDim = launch.block;
    const uint64_t blocks = uint64_t{launch.grid.x} * launch.grid.y;
    const bool is_new = finished.insert({uintptr_t(launch.arrays[2]), uintptr_t(launch.function->entry)}).second;
    for (uint64_t at = 0; is_new && at < blocks && !sticky_error; at++) {
        blockIdx = {unsigned(at % launch.grid.x), unsigned(at / launch.grid.x), 0};
        if (!run_block()) sticky_error = LAUNCH_FAILED;
    }
    return 0.1 + 1e-3 * blocks;
}

size_t whole_pages(size_t bytes) { return (bytes + getpagesize() - 1) / getpagesize() * getpagesize(); }

template <class T, class U> int give(T* to, U value) {
    *to = value;
    return OK;
}

int give_text(char* to, const std::string& text) {
    strcpy(to, text.c_str());
    return OK;
}

} // namespace

extern "C" {

Index threadIdx, blockIdx, blockDim;

void __syncthreads() {
    if (!_setjmp(running->context)) _longjmp(scheduler, 1);
}

int nvrtcVersion(int* major, int* minor) { return give(major, 0) + give(minor, 0); }
int nvrtcCreateProgram(std::string** program, const char* source) { return give(program, new std::string(source)); }
int nvrtcDestroyProgram(std::string** program) { return delete *program, OK; }
int nvrtcGetProgramLogSize(void*, size_t* size) { return give(size, 1); }
int nvrtcGetProgramLog(void*, char* log) { return give_text(log, ""); }
int nvrtcGetCUBINSize(std::string* program, size_t* size) { return give(size, program->size() + 1); }
int nvrtcGetCUBIN(std::string* program, char* cubin) { return give_text(cubin, *program); }

// The program becomes the path of a shared object.
int nvrtcCompileProgram(std::string* program) {
    const std::string fault = setting("EMULATOR_REPLACE"), old = fault.substr(0, fault.find("=>"));
    if (!old.empty() && program->find(old) != std::string::npos)
        program->replace(program->find(old), old.size(), fault.substr(old.size() + 2));
    const std::string name = std::to_string(std::hash<std::string>()(*program)), dir = setting("EMULATOR_DIR");
    const std::string source = *program, draft = name + "-" + std::to_string(getpid());
    *program = dir + "/" + name + ".so";
    if (access(program->c_str(), F_OK) == 0) return OK;
    std::ofstream(dir + "/" + draft + ".cpp") << source;
    const std::string command = "cd \"$EMULATOR_DIR\" && c++ -std=c++17 -shared -fPIC -include emulator.h " + draft +
                                ".cpp -L. -lcuda -o " + draft + " && mv " + draft + " " + name + ".so";
    return system(command.c_str()) == 0 ? OK : 6;
}

int cuInit() { return OK; }
int cuDriverGetVersion(int* version) { return give(version, 12040); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device) { return give(device, 0); }
int cuDeviceGetName(char* name) { return give_text(name, "Emulated GPU"); }
int cuDeviceTotalMem_v2(size_t* bytes) { return give(bytes, MEMORY); }
int cuDevicePrimaryCtxRetain(void** context) { return give(context, &arrays); }
int cuDevicePrimaryCtxRelease_v2() { return OK; }
int cuCtxGetCurrent(void** context) { return give(context, &arrays); }
int cuStreamCreate(void** stream) { return give(stream, &capture); }
int cuStreamDestroy_v2() { return OK; }
int cuStreamSynchronize() { return sticky_error; }

int cuDeviceGetAttribute(int* value, int attribute) {
    // Threads per block, warp size, clock, SMs, L2, threads per SM, and compute capability 7.5.
    static std::map<int, int> known{{1, 1024}, {10, 32}, {13, 1000000}, {16, 2}, {38, 1 << 16}, {39, 1024}, {75, 7}, {76, 5}};
    return give(value, known[attribute]);
}

int cuGetErrorString(int error, const char** text) {
    return give(text, error == OUT_OF_MEMORY ? "out of memory" : "emulated fault");
}

int cuModuleLoadData(void** module, const char* path) { return (*module = dlopen(path, RTLD_NOW)) ? OK : NOT_FOUND; }
int cuModuleUnload() { return OK; }
int cuFuncGetAttribute(int* value) { return give(value, 32); }

int cuModuleGetFunction(Function** function, void* module, const char* name) {
    *function = new Function{reinterpret_cast<Entry>(dlsym(module, name)), name};
    return (*function)->entry ? OK : NOT_FOUND;
}

int cuMemAlloc_v2(uintptr_t* array, size_t bytes) {
    size_t used = bytes;
    for (auto [_, size] : arrays) used += size;
    if (bytes == 0 || used > MEMORY) return bytes == 0 ? INVALID_VALUE : OUT_OF_MEMORY;
    const size_t room = whole_pages(bytes);
    auto start = static_cast<char*>(mmap(nullptr, room + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start, room, PROT_READ | PROT_WRITE);
    arrays[*array = reinterpret_cast<uintptr_t>(start + room - bytes)] = bytes;
    return sticky_error;
}

int cuMemFree_v2(uintptr_t array) {
    const size_t bytes = arrays.at(array);
    arrays.erase(array);
    return munmap(reinterpret_cast<void*>(array + bytes - whole_pages(bytes)), whole_pages(bytes) + getpagesize());
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), sticky_error; }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), sticky_error; }
int cuMemsetD8Async(void* to, unsigned char value, size_t count) { return memset(to, value, count), sticky_error; }

int cuMemsetD32Async(unsigned* to, unsigned value, size_t count) {
    const auto array = reinterpret_cast<uintptr_t>(to);
    finished.erase(finished.lower_bound({array, 0}), finished.lower_bound({array + 1, 0}));
    std::fill_n(to, count, value);
    return sticky_error;
}

int cuEventCreate(double** event) { return give(event, new double); }
int cuEventDestroy_v2(double* event) { return delete event, OK; }
int cuEventRecord(double* event) { return give(event, clock_ms); }
int cuEventSynchronize() { return sticky_error; }
int cuEventElapsedTime(float* ms, double* start, double* end) { return give(ms, *end - *start); }

int cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned, void*, void** parameters) {
    const uint64_t block = uint64_t{block_x} * block_y, grid = uint64_t{grid_x} * grid_y;
    if (block == 0 || block > MAX_THREADS || grid == 0 || grid_y > 65535 || grid_z != 1 || block_z != 1)
        return INVALID_VALUE;
    Launch launch{function, {grid_x, grid_y, 1}, {block_x, block_y, 1}};
    for (int at = 0; at < 3; at++) {
        launch.arrays[at] = *static_cast<void**>(parameters[at]);
        launch.sizes[at] = *static_cast<int*>(parameters[3 + at]);
    }
    if (capture) capture->push_back(launch);
    else clock_ms += std::max(run(launch), ISSUE_MS);
    return OK;
}

int cuStreamBeginCapture_v2() { return give(&capture, new Graph); }
int cuStreamEndCapture(void*, Graph** graph) { return give(graph, capture), give(&capture, nullptr); }
int cuGraphInstantiateWithFlags(Graph** replay, Graph* graph) { return give(replay, graph); }
int cuGraphUpload() { return OK; }
int cuGraphExecDestroy() { return OK; }
int cuGraphDestroy(Graph* graph) { return delete graph, OK; }

int cuGraphLaunch(Graph* graph) {
    for (const Launch& launch : *graph) clock_ms += run(launch);
    return OK;
}

} // extern "C"
