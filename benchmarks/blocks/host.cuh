// The arrays that the kernels work on, and how one launch is checked and timed.

#include "common.cuh"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                            \
    if (cudaError_t error = (call)) {                                          \
        fprintf(stderr, "error in %s: %s\n", #call, cudaGetErrorString(error)); \
        exit(1);                                                               \
    }

constexpr int MAX_N = 4096;
// No kernel reaches beyond this many matrices of any array.
constexpr int MATRICES = 4;
constexpr float SHORTEST_SAMPLE_MS = 0.3f;
constexpr int MOST_LAUNCHES = 100;

__device__ unsigned long long scatter(unsigned long long bits) {
    bits *= 0x9e3779b97f4a7c15;
    return (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9 >> 32;
}

__global__ void fill(float *values, unsigned long long stream) { values[global_x()] = scatter(stream << 40 | global_x()) % 4; }

__global__ void digest(const float *values, int count, unsigned long long *total) {
    unsigned long long sum = 0;
    for (int i = global_x(); i < count; i += gridDim.x * blockDim.x) sum += (scatter(i) | 1) * __float_as_uint(values[i]);
    atomicAdd(total, sum);
}

struct Launch {
    void (*kernel)(const float *, const float *, float *, int);
    int n;
    dim3 block, grid;
};

class Bench {
    float *a, *b, *out;
    unsigned long long *total;
    cudaStream_t stream;
    cudaEvent_t start, end;

    void enqueue(const Launch &it) { it.kernel<<<it.grid, it.block, 0, stream>>>(a, b, out, it.n); }

    template <class Work> float milliseconds(Work work) {
        float elapsed;
        CHECK(cudaEventRecord(start, stream));
        work();
        CHECK(cudaGetLastError());
        CHECK(cudaEventRecord(end, stream));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&elapsed, start, end));
        return elapsed;
    }

public:
    Bench() {
        const int count = MATRICES * MAX_N * MAX_N;
        for (float **array : {&a, &b, &out}) CHECK(cudaMalloc(array, count * sizeof(float)));
        CHECK(cudaMalloc(&total, sizeof *total));
        CHECK(cudaStreamCreate(&stream));
        CHECK(cudaEventCreate(&start));
        CHECK(cudaEventCreate(&end));
        fill<<<count / 256, 256, 0, stream>>>(a, 1);
        fill<<<count / 256, 256, 0, stream>>>(b, 2);
    }

    // Of what one launch leaves in a zeroed output.
    unsigned long long checksum(const Launch &it) {
        unsigned long long sum;
        const int count = MATRICES * it.n * it.n;
        CHECK(cudaMemsetAsync(out, 0, count * sizeof(float), stream));
        CHECK(cudaMemsetAsync(total, 0, sizeof sum, stream));
        enqueue(it);
        CHECK(cudaGetLastError());
        digest<<<128, 256, 0, stream>>>(out, count, total);
        CHECK(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost));
        return sum;
    }

    // The median of three samples. A graph replays the launches, since the host cannot issue short ones fast enough.
    float time_ms(const Launch &it) {
        const int launches = std::min<float>(MOST_LAUNCHES, 1 + SHORTEST_SAMPLE_MS / milliseconds([&] { enqueue(it); }));
        cudaGraph_t graph;
        cudaGraphExec_t replay;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int count = 0; count < launches; count++) enqueue(it);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&replay, graph, 0));
        CHECK(cudaGraphUpload(replay, stream));
        float samples[3];
        for (float &sample : samples) sample = milliseconds([&] { CHECK(cudaGraphLaunch(replay, stream)); });
        CHECK(cudaGraphExecDestroy(replay));
        CHECK(cudaGraphDestroy(graph));
        std::sort(samples, samples + 3);
        return samples[1] / launches;
    }
};
