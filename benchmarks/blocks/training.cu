// Kernels whose timings the advisor learns from.

#include "common.cuh"

// One thread for each element.

KERNEL(map_flat) {
    int i = global_x();
    if (i < n * n) out[i] = 2.0f * a[i] + b[i];
}

KERNEL(map_rows) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) out[y * n + x] = a[y * n + x] + b[y * n + x];
}

KERNEL(map_columns) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) out[x * n + y] = a[x * n + y] + b[x * n + y];
}

KERNEL(map_outer) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) out[y * n + x] = a[y] * b[x];
}

KERNEL(map_iterate) {
    int i = global_x();
    if (i >= n * n) return;
    float value = a[i], term = b[i];
    for (int step = 0; step < 200; step++) value = 0.5f * value + term;
    out[i] = value;
}

// Moving data.

KERNEL(move_transpose) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) out[x * n + y] = a[y * n + x];
}

KERNEL(move_symmetrise) {
    int x = global_x(), y = global_y();
    if (x < n && y < n) out[y * n + x] = a[y * n + x] + a[x * n + y];
}

KERNEL(move_strided) {
    int i = global_x();
    if (i < n * n) out[i] = a[4 * i];
}

KERNEL(move_pool) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    const float *corner = a + 4 * y * n + 2 * x;
    out[y * n + x] = corner[0] + corner[1] + corner[2 * n] + corner[2 * n + 1];
}

// Neighbourhoods.

KERNEL(stencil_cross) {
    int x = global_x(), y = global_y(), i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1) out[i] = a[i - n] + a[i - 1] + a[i] + a[i + 1] + a[i + n];
}

KERNEL(stencil_box) {
    int x = global_x(), y = global_y();
    if (x >= n - 6 || y >= n - 6) return;
    float sum = 0.0f;
    for (int down = 0; down < 7; down++)
        for (int across = 0; across < 7; across++) sum += a[(y + down) * n + x + across] * b[down * 7 + across];
    out[y * n + x] = sum;
}

KERNEL(stencil_vertical) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n - 8) return;
    float sum = 0.0f;
    for (int down = 0; down < 9; down++) sum += a[(y + down) * n + x];
    out[y * n + x] = sum;
}

KERNEL(stencil_slabs) {
    int x = global_x(), y = global_y(), z = global_z(), i = (z * n + y) * n + x;
    if (x < n - 1 && y < n - 1 && z < 3) out[i] = a[i] + a[i + 1] + a[i + n] + a[i + n * n];
}

// A matrix times a vector.

KERNEL(matvec_rows) {
    int row = global_x();
    if (row >= n) return;
    float sum = 0.0f;
    for (int i = 0; i < n; i++) sum += a[row * n + i] * b[i];
    out[row] = sum;
}

KERNEL(matvec_columns) {
    int column = global_x();
    if (column >= n) return;
    float sum = 0.0f;
    for (int i = 0; i < n; i++) sum += a[i * n + column] * b[i];
    out[column] = sum;
}

KERNEL(matvec_warps) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= n) return;
    float sum = 0.0f;
    for (int i = lane; i < n; i += 32) sum += a[row * n + i] * b[i];
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (lane == 0) out[row] = sum;
}

// Shared memory, barriers and atomics, which PolyBench lacks.

KERNEL(shared_row_sums) {
    __shared__ float part[1024];
    int t = threadIdx.x;
    float sum = 0.0f;
    for (int i = t; i < n; i += blockDim.x) sum += a[blockIdx.x * n + i];
    part[t] = sum;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = part[0];
}

KERNEL(shared_total) {
    __shared__ float part[1024];
    int t = threadIdx.x, i = global_x();
    part[t] = i < n * n ? a[i] - b[i] : 0.0f;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t == 0) atomicAdd(out, part[0]);
}

KERNEL(shared_histogram) {
    __shared__ int bins[16];
    int t = threadIdx.x, i = global_x();
    for (int bin = t; bin < 16; bin += blockDim.x) bins[bin] = 0;
    __syncthreads();
    if (i < n * n) atomicAdd(&bins[(int)(4.0f * a[i] + b[i])], 1);
    __syncthreads();
    for (int bin = t; bin < 16; bin += blockDim.x) atomicAdd(&out[bin], (float)bins[bin]);
}

KERNEL(shared_table) {
    __shared__ float table[256];
    for (int at = threadIdx.x; at < 256; at += blockDim.x) table[at] = b[at];
    __syncthreads();
    int i = global_x();
    if (i < n * n) out[i] = table[(int)a[i] * 65];
}

// Products of two matrices, with neither, the right or the left transposed.

KERNEL(product_nn) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    out[y * n + x] = sum;
}

KERNEL(product_nt) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[x * n + k];
    out[y * n + x] = sum;
}

KERNEL(product_tn) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += a[k * n + y] * b[k * n + x];
    out[y * n + x] = sum;
}

KERNEL(product_in_place) {
    int x = global_x(), y = global_y();
    if (x >= n || y >= n) return;
    for (int k = 0; k < n; k++) out[y * n + x] += a[y * n + k] * b[k * n + x];
}
