// Kernels that the advisor is tested on, and never learns from.

#include "common.cuh"

// Layouts.

KERNEL(layout_flip) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) out[y * n + x] = a[(n - 1 - y) * n + (n - 1 - x)];
}

KERNEL(layout_rotate) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) out[y * n + x] = a[x * n + (n - 1 - y)];
}

KERNEL(layout_split) {
    int i = global_x();
    if (i >= n * n) return;
    for (int channel = 0; channel < 3; channel++) out[channel * n * n + i] = a[3 * i + channel];
}

KERNEL(layout_enlarge) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    float value = a[y * n + x];
    float *corner = out + 4 * y * n + 2 * x;
    corner[0] = value, corner[1] = value, corner[2 * n] = value, corner[2 * n + 1] = value;
}

KERNEL(layout_vectors) {
    int i = global_x();
    if (i < n * n) reinterpret_cast<float4 *>(out)[i] = reinterpret_cast<const float4 *>(a)[i];
}

// Images.

KERNEL(image_gradient) {
    int x = global_x(), y = global_y(), i = y * n + x;
    if (x < 1 || x >= n - 1 || y < 1 || y >= n - 1) return;
    float across = a[i - n + 1] + 2.0f * a[i + 1] + a[i + n + 1] - a[i - n - 1] - 2.0f * a[i - 1] - a[i + n - 1];
    float down = a[i + n - 1] + 2.0f * a[i + n] + a[i + n + 1] - a[i - n - 1] - 2.0f * a[i - n] - a[i - n + 1];
    out[i] = sqrtf(across * across + down * down);
}

KERNEL(image_smear) {
    int x = global_x(), y = global_y();
    if (x >= n - 14 || y >= n) return;
    float sum = 0.0f;
    for (int tap = 0; tap < 15; tap++) sum += a[y * n + x + tap] * b[tap];
    out[y * n + x] = sum;
}

KERNEL(image_channels) {
    int x = global_x(), y = global_y(), channel = global_z();
    if (x < n && y < n && channel < 4) out[(channel * n + y) * n + x] = a[(y * n + x) * 4 + channel] + b[channel];
}

KERNEL(image_waves) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    float height = 0.0f;
    for (int wave = 1; wave <= 24; wave++) height += __sinf(0.001f * wave * (x + wave * y));
    out[y * n + x] = height;
}

// Every pair of n things.

KERNEL(pairs_distances) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (int axis = 0; axis < 16; axis++) {
        float gap = a[y * 16 + axis] - b[x * 16 + axis];
        sum += gap * gap;
    }
    out[y * n + x] = sum;
}

KERNEL(pairs_low_rank) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (int rank = 0; rank < 16; rank++) sum += a[rank * n + x] * b[rank * n + y];
    out[y * n + x] = sum;
}

KERNEL(pairs_potential) {
    int i = global_x();
    if (i >= n) return;
    float sum = 0.0f;
    for (int other = 0; other < n; other++) {
        float across = a[i] - a[other], down = b[i] - b[other];
        sum += rsqrtf(across * across + down * down + 1.0f);
    }
    out[i] = sum;
}

// Along rows and columns.

KERNEL(lines_running_sum) {
    int column = global_x();
    if (column >= n) return;
    float sum = 0.0f;
    for (int row = 0; row < n; row++) out[row * n + column] = sum += a[row * n + column];
}

KERNEL(lines_normalise) {
    __shared__ float part[1024];
    int t = threadIdx.x, row = blockIdx.x * n;
    float sum = 0.0f;
    for (int i = t; i < n; i += blockDim.x) sum += a[row + i] * a[row + i];
    part[t] = sum;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    float scale = rsqrtf(part[0] + 1.0f);
    for (int i = t; i < n; i += blockDim.x) out[row + i] = scale * a[row + i] * b[i];
}

KERNEL(lines_centre) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= n) return;
    float sum = 0.0f;
    for (int i = lane; i < n; i += 32) sum += a[row * n + i];
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);
    for (int i = lane; i < n; i += 32) out[row * n + i] = a[row * n + i] - sum / n;
}

// Atomics on global memory.

KERNEL(atomic_columns) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) atomicAdd(&out[x], a[y * n + x]);
}

KERNEL(atomic_each_warp) {
    int i = global_x();
    float sum = i < n * n ? a[i] - b[i] : 0.0f;
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

KERNEL(atomic_each_block) {
    __shared__ float part[32];
    int t = threadIdx.x, i = global_x();
    float sum = i < n * n ? a[i] - b[i] : 0.0f;
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (t % 32 == 0) part[t / 32] = sum;
    __syncthreads();
    if (t >= 32) return;
    sum = t < blockDim.x / 32 ? part[t] : 0.0f;
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (t == 0) atomicAdd(out, sum);
}

KERNEL(atomic_count) {
    __shared__ int count;
    int i = global_x();
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    if (i < n * n && a[i] > b[i]) atomicAdd(&count, 1);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(reinterpret_cast<int *>(out), count);
}

KERNEL(atomic_pairs) {
    __shared__ int bins[256];
    int i = global_x();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) bins[bin] = 0;
    __syncthreads();
    if (i < n * n) atomicAdd(&bins[(int)(64.0f * a[i] + 16.0f * a[i + n] + 4.0f * b[i] + b[i + n])], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&out[bin], (float)bins[bin]);
}
