// What the kernels share. A matrix is n by n and stored by rows. The inputs are 0 to 3, so sums are exact in
// any order, and no block may change a bit of the output.

#pragma once

#define KERNEL(name) __global__ void name(const float *a, const float *b, float *out, int n)

__device__ int global_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int global_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
__device__ int global_z() { return blockIdx.z * blockDim.z + threadIdx.z; }
