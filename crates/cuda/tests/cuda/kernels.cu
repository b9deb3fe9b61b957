// Each kernel reads `in` and writes `out`, in integers, so that results can be compared exactly.
// The first group gives the same result under many blocks. Those named `tied_…` do not.

#ifndef TILE
#define TILE 16
#endif
#ifndef WIDTH
#define WIDTH 64
#endif
#define RADIUS 3
#define KERNEL(name) __global__ void name(const int *in, int *out, int n)

__device__ int place() { return blockDim.x * blockIdx.x + threadIdx.x; }

__device__ int warp_sum(int value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

KERNEL(guarded) {
    int i = place();
    if (i >= n) return;
    out[i] = 2 * in[i];
}

KERNEL(unguarded) { out[place()] = in[place()] + 1; }

KERNEL(flattened) {
    int i = place(), row = i / n;
    if (row < n) out[i] = in[i % n * n + row];
}

KERNEL(pairs) {
    int i = 2 * place();
    if (i + 1 <= n) out[i] = in[i] + in[i + 1];
}

KERNEL(grid_stride) {
    int sum = 0;
    for (int i = place(); i < n * n; i += gridDim.x * blockDim.x) sum += in[i];
    atomicAdd(out, sum);
}

KERNEL(volume) {
    int x = place(), y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < n && y < 5 && z < 3) out[(z * 5 + y) * n + x] = in[x] * y + z;
}

KERNEL(numbered_blocks) {
    int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n * n) out[i] = in[i] + 1;
}

KERNEL(numbered_in_3d) {
    int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z), count = blockDim.x * blockDim.y * blockDim.z;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    for (int i = block * count + thread; i < n * n; i += count * gridDim.x * gridDim.y * gridDim.z) out[i] += in[i];
}

KERNEL(numbered_threads_by_row) {
    int count = blockDim.x * blockDim.y, i = blockIdx.x * count + threadIdx.y * blockDim.x + threadIdx.x;
    if (i < n && blockIdx.y < 3) out[blockIdx.y * n + i] = in[i] + blockIdx.y;
}

KERNEL(numbered_tree) {
    __shared__ int part[256];
    int count = blockDim.x * blockDim.y, t = threadIdx.y * blockDim.x + threadIdx.x, row = blockIdx.y * gridDim.x + blockIdx.x;
    if (row >= 6) return;
    int sum = 0;
    for (int i = t; i < n; i += count) sum += in[row * n + i];
    part[t] = sum;
    for (int half = count / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) part[t] += part[t + half];
    }
    if (t == 0) out[row] = part[0];
}

KERNEL(numbered_lanes) {
    int t = threadIdx.y * blockDim.x + threadIdx.x, i = blockIdx.x * blockDim.x * blockDim.y + t;
    int sum = warp_sum(i < n ? in[i] : 0);
    if (t % 32 == 0) atomicAdd(out, sum);
}

KERNEL(tree) {
    __shared__ int part[256];
    int t = threadIdx.x, i = place();
    part[t] = i < n * n ? in[i] : 0;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half >>= 1) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t == 0) atomicAdd(out, part[0]);
}

KERNEL(block_per_row) {
    extern __shared__ int pool[];
    int t = threadIdx.x, sum = 0;
    const int *row = in + blockIdx.x * n;
    for (int i = t; i < n; i += blockDim.x) sum += row[i];
    pool[t] = sum;
    __syncthreads();
    for (int half = blockDim.x >> 1; half > 32; half >>= 1) {
        if (t < half) pool[t] += pool[t + half];
        __syncthreads();
    }
    if (t < 32) {
        sum = warp_sum(pool[t] + pool[t + 32]);
        if (t == 0) out[blockIdx.x] = sum;
    }
}

KERNEL(two_levels) {
    __shared__ int sums[8];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[blockIdx.x * n + i];
    sum = warp_sum(sum);
    if (lane == 0) sums[warp] = sum;
    __syncthreads();
    sum = warp_sum(threadIdx.x < blockDim.x / 32 ? sums[lane] : 0);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

KERNEL(warp_per_row) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x & 31, sum = 0;
    if (row >= n) return;
    for (int i = lane; i < n; i += 32) sum += in[row * n + i];
    sum = warp_sum(sum);
    if (lane == 0) out[row] = sum;
}

KERNEL(histogram) {
    __shared__ int bins[100];
    for (int i = threadIdx.x; i < 100; i += blockDim.x) bins[i] = 0;
    __syncthreads();
    if (place() < n * n) atomicAdd(&bins[in[place()] % 100], 1);
    __syncthreads();
    for (int i = threadIdx.x; i < 100; i += blockDim.x) atomicAdd(&out[i], bins[i]);
}

KERNEL(small_table) {
    __shared__ int table[40];
    if (threadIdx.x < 40) table[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    if (place() < n) out[place()] = table[in[place()] % 40];
}

KERNEL(halo) {
    __shared__ int tile[WIDTH + 2 * RADIUS];
    int i = blockIdx.x * WIDTH + threadIdx.x, t = threadIdx.x + RADIUS, sum = 0;
    tile[t] = in[i + RADIUS];
    if (threadIdx.x < RADIUS) {
        tile[t - RADIUS] = in[i];
        tile[t + WIDTH] = in[i + RADIUS + WIDTH];
    }
    __syncthreads();
    for (int offset = -RADIUS; offset <= RADIUS; offset++) sum += tile[t + offset];
    out[i] = sum;
}

KERNEL(product) {
    __shared__ int a[TILE][TILE], b[TILE * TILE];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx, sum = 0;
    for (int t = 0; t < (n + TILE - 1) / TILE; t++) {
        a[ty][tx] = row < n && t * TILE + tx < n ? in[row * n + t * TILE + tx] : 0;
        b[ty * TILE + tx] = column < n && t * TILE + ty < n ? in[(t * TILE + ty) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a[ty][k] * b[k * TILE + tx];
        __syncthreads();
    }
    if (row < n && column < n) out[row * n + column] = sum;
}

KERNEL(transpose) {
    __shared__ int tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    if (x < n && y < n) tile[threadIdx.y][threadIdx.x] = in[y * n + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
    if (x < n && y < n) out[y * n + x] = tile[threadIdx.x][threadIdx.y];
}

KERNEL(table_by_fixed_steps) {
    __shared__ int table[300];
    for (int i = threadIdx.x; i < 300; i += 128) table[i] = in[i];
    __syncthreads();
    if (place() < n) out[place()] = table[in[place()] % 300];
}

KERNEL(table_by_rows) {
    __shared__ int table[100];
    int t = threadIdx.y * 16 + threadIdx.x, x = place(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (t < 100) table[t] = in[t];
    __syncthreads();
    if (x < n && y < n) out[y * n + x] = table[in[y * n + x] % 100];
}

KERNEL(set_by_one_thread) {
    __shared__ int scale;
    if (threadIdx.x == 64) scale = in[5];
    __syncthreads();
    if (place() < n) out[place()] = scale * in[place()];
}

KERNEL(tree_stops_early) {
    __shared__ int part[1024];
    int t = threadIdx.x, sum = 0;
    for (int i = t; i < n; i += blockDim.x) sum += in[blockIdx.x * n + i];
    part[t] = sum;
    __syncthreads();
    for (int half = blockDim.x / 2; half >= 64; half /= 2) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t != 0) return;
    for (int i = 0; i < 64; i++) out[blockIdx.x] += part[i];
}

KERNEL(tiles_rounded_up) {
    extern __shared__ int pool[];
    int sum = 0;
    for (int t = 0; t < ceil(n / (float)blockDim.x); t++) {
        int i = t * blockDim.x + threadIdx.x;
        pool[threadIdx.x] = i < n ? in[i] : 0;
        __syncthreads();
        for (int k = 0; k < blockDim.x; k++) sum += pool[k];
        __syncthreads();
    }
    if (place() < n) out[place()] = sum;
}

KERNEL(counts_overhang) {
    if (place() < n) out[1 + place()] = in[place()];
    else atomicAdd(out, 1);
}

KERNEL(tiles_rounded_down) {
    extern __shared__ int pool[];
    int sum = 0;
    for (int t = 0; t < n / blockDim.x; t++) {
        pool[threadIdx.x] = in[t * blockDim.x + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < blockDim.x; k++) sum += pool[k];
        __syncthreads();
    }
    if (place() < n) out[place()] = sum;
}

KERNEL(tiles_unguarded) {
    extern __shared__ int pool[];
    int sum = 0;
    for (int first = 0; first < n; first += blockDim.x) {
        pool[threadIdx.x] = in[first + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < blockDim.x; k++) sum += pool[k];
        __syncthreads();
    }
    if (place() < n) out[place()] = sum;
}

KERNEL(interleaved_tree) {
    extern __shared__ int pool[];
    int t = threadIdx.x;
    pool[t] = 0;
    if (place() < n * n) pool[t] = in[place()];
    __syncthreads();
    for (int apart = 1; apart < blockDim.x; apart *= 2) {
        if (t % (2 * apart) == 0) pool[t] += pool[t + apart];
        __syncthreads();
    }
    if (t == 0) atomicAdd(out, pool[0]);
}

KERNEL(below_row_maximum) {
    __shared__ int best[256];
    int t = threadIdx.x, own = 0;
    for (int i = t; i < n; i += blockDim.x)
        if (in[blockIdx.x * n + i] > own) own = in[blockIdx.x * n + i];
    best[t] = own;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half && best[t + half] > best[t]) best[t] = best[t + half];
        __syncthreads();
    }
    for (int i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = best[0] - in[blockIdx.x * n + i];
}

KERNEL(dot_by_warps) {
    int sum = 0;
    for (int i = place(); i < n * n; i += blockDim.x * gridDim.x) sum += in[i] % 7 * in[i + 1];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

KERNEL(shared_counter) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    if (place() < n * n && in[place()] > 500) atomicAdd(&count, 1);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(out, count);
}

KERNEL(vector_in_tiles) {
    __shared__ int tile[WIDTH];
    int row = blockIdx.x * WIDTH + threadIdx.x, sum = 0;
    for (int first = 0; first < n; first += WIDTH) {
        tile[threadIdx.x] = first + threadIdx.x < n ? in[first + threadIdx.x] : 0;
        __syncthreads();
        for (int k = 0; k < WIDTH; k++)
            if (row < n && first + k < n) sum += in[row * n + first + k] % 5 * tile[k];
        __syncthreads();
    }
    if (row < n) out[row] = sum;
}

KERNEL(sum_by_fours) {
    __shared__ int part[512];
    int t = threadIdx.x, sum = 0;
    for (int i = place(); i < n * n / 4; i += blockDim.x * gridDim.x) {
        int4 four = ((const int4 *)in)[i];
        sum += four.x + four.y + four.z + four.w;
    }
    part[t] = sum;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) part[t] += part[t + half];
    }
    if (t == 0) atomicAdd(out, part[0]);
}

KERNEL(row_moments) {
    __shared__ int2 part[256];
    int t = threadIdx.x;
    int2 own = make_int2(0, 0);
    for (int i = t; i < n; i += blockDim.x) {
        int value = in[blockIdx.x * n + i];
        own.x += value;
        own.y += value * value;
    }
    part[t] = own;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) part[t] = make_int2(part[t].x + part[t + half].x, part[t].y + part[t + half].y);
        __syncthreads();
    }
    if (t == 0) ((int2 *)out)[blockIdx.x] = part[0];
}

KERNEL(count_by_votes) {
    int i = place();
    unsigned votes = __ballot_sync(0xffffffff, i < n * n && in[i] % 3 == 0);
    if (threadIdx.x % 32 == 0) atomicAdd(out, __popc(votes));
}

KERNEL(chosen_norm) {
    extern __shared__ int pool[];
    int t = threadIdx.x, value = place() < n * n ? in[place()] - 500 : 0;
    switch (in[0] % 3) {
    case 0: value = value < 0 ? -value : value; break;
    case 1: value *= value; break;
    default: value = value != 0;
    }
    pool[t] = value;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) pool[t] += pool[t + half];
    }
    if (t == 0) atomicAdd(out, pool[0]);
}

KERNEL(distances_in_tiles) {
    __shared__ int2 tile[WIDTH];
    const int2 *points = (const int2 *)in;
    int i = blockIdx.x * WIDTH + threadIdx.x, sum = 0;
    int2 own = i < n ? points[i] : make_int2(0, 0);
    for (int first = 0; first < n; first += WIDTH) {
        if (first + threadIdx.x < n) tile[threadIdx.x] = points[first + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < WIDTH; k++)
            if (first + k < n) sum += (tile[k].x - own.x) * (tile[k].y - own.y) % 100;
        __syncthreads();
    }
    if (i < n) out[i] = sum;
}

KERNEL(row_minimum) {
    __shared__ int lows[32];
    int lane = threadIdx.x % 32, low = 1 << 30;
    for (int i = threadIdx.x; i < n; i += blockDim.x) low = min(low, in[blockIdx.x * n + i]);
    for (int apart = 16; apart > 0; apart /= 2) low = min(low, __shfl_xor_sync(0xffffffff, low, apart));
    if (lane == 0) lows[threadIdx.x / 32] = low;
    __syncthreads();
    low = threadIdx.x < blockDim.x / 32 ? lows[lane] : 1 << 30;
    for (int apart = 16; apart > 0; apart /= 2) low = min(low, __shfl_xor_sync(0xffffffff, low, apart));
    if (threadIdx.x == 0) out[blockIdx.x] = low;
}

KERNEL(row_range) {
    __shared__ int lows[256], highs[256];
    int t = threadIdx.x, low = 1 << 30, high = 0;
    for (int i = t; i < n; i += blockDim.x) {
        int value = in[blockIdx.x * n + i];
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    lows[t] = low, highs[t] = high;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) lows[t] = min(lows[t], lows[t + half]), highs[t] = max(highs[t], highs[t + half]);
    }
    if (t == 0) out[blockIdx.x] = highs[0] - lows[0];
}

KERNEL(largest_weighted) {
    extern __shared__ int pool[];
    int t = threadIdx.x, i = place();
    pool[t] = i < n ? 3 * in[i] + in[n + i] : 1 << 31;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) pool[t] = max(pool[t], pool[t + half]);
        __syncthreads();
    }
    if (t == 0) atomicMax(out, pool[0]);
}

KERNEL(hashed_sum) {
    __shared__ unsigned sums[32];
    unsigned lane = threadIdx.x % 32, sum = 0;
    for (unsigned i = place(); i < n; i += gridDim.x * blockDim.x) sum += (in[i] * 2654435761u) >> 7;
    sum = warp_sum(sum);
    if (lane == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = warp_sum(lane < blockDim.x / 32 ? sums[lane] : 0);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

KERNEL(largest_byte) {
    __shared__ unsigned char bytes[512];
    unsigned t = threadIdx.x;
    unsigned char high = 0;
    for (unsigned i = t; i < n; i += blockDim.x) high = max(high, in[blockIdx.x * n + i] % 256);
    bytes[t] = high;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) bytes[t] = max(bytes[t], bytes[t + half]);
    }
    if (t == 0) out[blockIdx.x] = bytes[0];
}

KERNEL(rises) {
    __shared__ int count;
    unsigned i = place();
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    if (i > 0 && i < n && in[i] > in[i - 1]) atomicAdd(&count, 1);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(out, count);
}

KERNEL(first_warp_finishes) {
    __shared__ int sums[32];
    int lane = threadIdx.x % 32, sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[blockIdx.x * n + i];
    sum = warp_sum(sum);
    if (lane == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = warp_sum(lane < blockDim.x / 32 ? sums[lane] : 0);
        if (lane == 0) out[blockIdx.x] = sum;
    }
}

KERNEL(other_warps_leave) {
    __shared__ int sums[32];
    int lane = threadIdx.x & 31, sum = warp_sum(place() < n ? in[place()] : 0);
    if (!lane) sums[threadIdx.x >> 5] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = warp_sum(lane < blockDim.x / 32 ? sums[lane] : 0);
    if (!lane) atomicAdd(out, sum);
}

KERNEL(clamped_stencil) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, sum = 0;
    if (x >= n || y >= n) return;
    for (int by = -1; by <= 1; by++) sum += in[min(max(y + by, 0), n - 1) * n + x];
    out[y * n + x] = sum;
}

KERNEL(four_each) {
    int first = blockIdx.x * blockDim.x * 4 + threadIdx.x;
    for (int k = 0; k < 4; k++) {
        int i = first + k * blockDim.x;
        if (i < n) out[i] = in[i] * 3;
    }
}

KERNEL(sum_of_two_each) {
    int i = 2 * blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int k = 0; k < 2; k++, i += blockDim.x)
        if (i < 8 * n) sum += in[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

KERNEL(two_rows_each) {
    int x = place();
    for (int k = 0; k < 2; k++) {
        int y = (blockIdx.y * 2 + k) * blockDim.y + threadIdx.y;
        if (x < n && y < n) out[y * n + x] += in[x * n + y];
    }
}

KERNEL(run_each) {
    int first = place() * 4;
    for (int i = first; i < min(first + 4, n); i++) out[i] += in[i];
}

KERNEL(triangle) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < n && j <= i) out[i * (i + 1) / 2 + j] = in[i] * in[j];
}

KERNEL(mirror) {
    int i = place();
    if (i < n / 2) out[i] = in[n - 1 - i], out[n - 1 - i] = in[i];
}

KERNEL(strided_plane) {
    for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < n; y += gridDim.y * blockDim.y)
        for (int x = blockIdx.x * blockDim.x + threadIdx.x; x < n; x += gridDim.x * blockDim.x)
            out[y * n + x] += in[x] + y;
}

KERNEL(pairs_and_tail) {
    int i = place();
    for (int k = i; k < n / 2; k += gridDim.x * blockDim.x) out[2 * k] = in[2 * k + 1], out[2 * k + 1] = in[2 * k];
    if (i == 0 && n % 2 == 1) out[n - 1] = in[n - 1];
}

KERNEL(eight_lanes_a_row) {
    int row = place() / 8, lane = threadIdx.x % 8, sum = 0;
    for (int i = lane; row < n && i < n; i += 8) sum += in[row * n + i];
    for (int by = 4; by > 0; by /= 2) sum += __shfl_down_sync(0xffffffff, sum, by, 8);
    if (lane == 0 && row < n) out[row] = sum;
}

KERNEL(warps_take_turns) {
    int warps = gridDim.x * blockDim.x / 32, lane = threadIdx.x % 32;
    for (int row = place() / 32; row < n; row += warps) {
        int high = 0;
        for (int i = lane; i < n; i += 32) high = max(high, in[row * n + i]);
        for (int bit = 16; bit > 0; bit /= 2) high = max(high, __shfl_xor_sync(0xffffffff, high, bit));
        for (int i = lane; i < n; i += 32) out[row * n + i] = high - in[row * n + i];
    }
}

KERNEL(staged_row) {
    __shared__ int row[4096];
    for (int i = threadIdx.x; i < n; i += blockDim.x) row[i] = in[blockIdx.x * n + i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[blockIdx.x * n + i] = row[i] - row[n - 1 - i];
}

KERNEL(rank_by_counting) {
    __shared__ int tile[WIDTH];
    int i = blockIdx.x * WIDTH + threadIdx.x, own = i < n ? in[i] : 0, below = 0;
    for (int start = 0; start < n; start += WIDTH) {
        if (start + threadIdx.x < n) tile[threadIdx.x] = in[start + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < min(WIDTH, n - start); k++) below += tile[k] < own;
        __syncthreads();
    }
    if (i < n) out[i] = below;
}

KERNEL(scatter_add) {
    int i = place();
    if (i < n * n) atomicAdd(&out[in[i / n] % 7 * n + i % n], in[i]);
}

KERNEL(layer_of_blocks) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, layer = blockIdx.y;
    if (i > 0 && i < n - 1) out[layer * n + i] = in[layer * n + i + 1] - in[layer * n + i - 1];
}

KERNEL(diagonal) {
    int i = place();
    if (i >= n) return;
    for (int j = 0; j < n; j++) out[j * n + i] = i == j ? in[i] : 0;
}

KERNEL(pooled) {
    int i = place(), half = n / 2;
    if (i >= half * half) return;
    int x = i % half * 2, y = i / half * 2;
    out[i] = max(in[y * n + x], in[(y + 1) * n + x + 1]);
}

KERNEL(backwards) {
    for (int i = n - 1 - place(); i >= 0; i -= gridDim.x * blockDim.x) out[i] += in[i];
}

KERNEL(while_strided) {
    int i = threadIdx.x + blockIdx.x * blockDim.x;
    while (i < n) {
        if (in[i] % 2 == 0) atomicAdd(&out[in[i] % 16], 1);
        i += blockDim.x * gridDim.x;
    }
}

KERNEL(moving_pointers) {
    const int *end = in + n;
    out += place();
    for (in += place(); in < end; in += gridDim.x * blockDim.x, out += gridDim.x * blockDim.x) *out += *in;
}

KERNEL(interior_and_edge) {
    int x = place() + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
    if (x < n - 1 && y < n - 1) out[y * n + x] = in[y * n + x - 1] + in[(y + 1) * n + x];
    if (y == 1 && x < n) out[x] = 1;
}

KERNEL(rows_by_turns) {
    for (int row = blockIdx.x; row < n; row += gridDim.x)
        for (int i = threadIdx.x; i <= row; i += blockDim.x) out[row * n + i] += in[i];
}

KERNEL(binary_search) {
    int i = place(), low = 0, high = n;
    if (i >= n) return;
    while (low < high) {
        int middle = (low + high) / 2;
        if (in[middle] < in[i]) low = middle + 1;
        else high = middle;
    }
    out[i] = low;
}

KERNEL(butterfly) {
    int i = place(), partner = i ^ 4;
    if (partner > i && partner < n) out[i] = min(in[i], in[partner]), out[partner] = max(in[i], in[partner]);
}

KERNEL(bits_of_warp) {
    int i = place();
    unsigned votes = __ballot_sync(0xffffffff, i < n && in[i] % 2);
    if (i % 32 == 0 && i < n) out[i / 32] = votes;
}

KERNEL(copy_or_clear) {
    int i = place();
    if (i < n) out[i] = in[i];
    else if (i < 2 * n) out[i] = 1;
}

KERNEL(by_pixel) {
    int2 at = make_int2(place(), 0);
    at.y = blockIdx.y * blockDim.y + threadIdx.y;
    if (at.x < n >> 1 && at.y < n) out[at.y * n + at.x] = in[(at.x + 1) % (n) + (at.y) * (n)];
}

KERNEL(image_sum) {
    __shared__ int sums[1024];
    int x = place(), y = blockDim.y * blockIdx.y + threadIdx.y, t = threadIdx.y * blockDim.x + threadIdx.x;
    sums[t] = x < n && y < n ? in[y * n + x] : 0;
    for (int half = blockDim.x * blockDim.y / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) sums[t] += sums[t + half];
    }
    if (t == 0) atomicAdd(out, sums[0]);
}

KERNEL(image_histogram) {
    __shared__ int bins[100];
    int x = place(), y = blockDim.y * blockIdx.y + threadIdx.y, t = threadIdx.y * blockDim.x + threadIdx.x;
    for (int i = t; i < 100; i += blockDim.x * blockDim.y) bins[i] = 0;
    __syncthreads();
    if (x < n && y < n) atomicAdd(&bins[in[y * n + x] % 100], 1);
    __syncthreads();
    for (int i = t; i < 100; i += blockDim.x * blockDim.y) atomicAdd(&out[i], bins[i]);
}

KERNEL(bin_for_each_thread) {
    __shared__ int bins[40];
    if (threadIdx.x < 40) bins[threadIdx.x] = 0;
    __syncthreads();
    if (place() < n * n) atomicAdd(&bins[in[place()] % 40], 1);
    __syncthreads();
    if (threadIdx.x < 40 && bins[threadIdx.x] > 0) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

KERNEL(padded_warps) {
    __shared__ int sums[32];
    if (threadIdx.x < 32) sums[threadIdx.x] = 0;
    __syncthreads();
    int sum = warp_sum(place() < n * n ? in[place()] : 0);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = warp_sum(sums[threadIdx.x % 32]);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

KERNEL(tied_two_warps_finish) {
    __shared__ int sums[32];
    int lane = threadIdx.x % 32, sum = warp_sum(place() < n ? in[place()] : 0);
    if (lane == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 64) return;
    sum = warp_sum(lane < blockDim.x / 32 ? sums[lane] : 0);
    if (lane == 0) atomicAdd(out, sum);
}

KERNEL(tied_local_index) { out[place()] = threadIdx.x; }

KERNEL(tied_by_branch) {
    int value = 1;
    if (threadIdx.x < 16) value = 2;
    out[place()] = value;
}

KERNEL(tied_window) {
    int sum = 0;
    for (int k = 0; k < blockDim.x; k++) sum += 1;
    out[place()] = sum;
}

KERNEL(tied_by_break) {
    int sum = 0;
    for (int k = 0; k < n; k++) {
        if (k == threadIdx.x) break;
        sum += in[k];
    }
    out[place()] = sum;
}

__device__ void bump(int &value) { value += blockIdx.x; }

KERNEL(tied_by_reference) {
    int value = 0;
    bump(value);
    out[place()] = value;
}

KERNEL(tied_by_array) {
    int own[2] = {0, 0};
    for (int k = 0; k < 3; k++) {
        own[0] = own[1];
        own[1] = blockDim.x;
    }
    out[place()] = own[0];
}

KERNEL(tied_late) {
    int a = 0, b = 0, c = 0;
    for (int k = 0; k < 5; k++) {
        out[place()] = a;
        a = b, b = c, c = threadIdx.x;
    }
}

KERNEL(tied_count) {
    if (threadIdx.x == 0) atomicAdd(out, 1);
    out[1 + place()] = 1;
}

KERNEL(tied_reverse) {
    __shared__ int tile[1024];
    tile[threadIdx.x] = in[place()];
    __syncthreads();
    out[place()] = tile[blockDim.x - 1 - threadIdx.x];
}

KERNEL(tied_no_halo) {
    __shared__ int tile[1025];
    tile[threadIdx.x] = in[place()];
    __syncthreads();
    out[place()] = tile[threadIdx.x + 1];
}

KERNEL(tied_scan) {
    __shared__ int tile[1024];
    tile[threadIdx.x] = in[place()];
    for (int apart = 1; apart < blockDim.x; apart *= 2) {
        __syncthreads();
        int before = threadIdx.x >= apart ? tile[threadIdx.x - apart] : 0;
        __syncthreads();
        tile[threadIdx.x] += before;
    }
    out[place()] = tile[threadIdx.x];
}

KERNEL(tied_partials) {
    __shared__ int part[1024];
    part[threadIdx.x] = in[place()];
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}

KERNEL(tied_fixed_tree) {
    __shared__ int part[1024];
    part[threadIdx.x] = in[place()];
    for (int half = 16; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(out, part[0]);
}

KERNEL(tied_one_warp) {
    int sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];
    sum = warp_sum(sum);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

KERNEL(tied_table) {
    __shared__ int table[1024];
    table[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[place()] = table[in[place()] % 64];
}

KERNEL(tied_running_sum) {
    int sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = sum += in[i];
}

KERNEL(tied_through_global) {
    out[place()] = in[place()];
    __syncthreads();
    out[1000 + place()] = out[place() + 1];
}

KERNEL(tied_by_leaving) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        if (in[i] % 3 == 0) return;
        out[i] = 1;
    }
}

KERNEL(tied_fixed_steps) {
    for (int k = 0; k < 4; k++) out[k * blockDim.x + threadIdx.x] = 1;
}

KERNEL(tied_by_bound) {
    for (int i = threadIdx.x; i < 2 * blockDim.x; i += blockDim.x) out[i] = 1;
}

KERNEL(tied_by_gaps) {
    for (int i = threadIdx.x; i < n; i += blockDim.x + 1) out[i] = 1;
}

KERNEL(tied_by_turns) {
    for (int i = threadIdx.x, turn = 0; i < n; i += blockDim.x) out[i] = turn++;
}

KERNEL(tied_by_start) {
    int sum = 5;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];
    if (blockIdx.x == 0) atomicAdd(out, sum);
}

KERNEL(tied_last_element) {
    int last = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) last = in[i];
    if (blockIdx.x == 0) atomicAdd(out, last);
}

KERNEL(tied_halo_width) {
    __shared__ int tile[65];
    tile[threadIdx.x] = in[place()];
    if (threadIdx.x < 1) tile[threadIdx.x + 64] = in[place() + 64];
    __syncthreads();
    out[place()] = tile[threadIdx.x + 1];
}

KERNEL(tied_halo_repeats) {
    __shared__ int tile[1025];
    tile[threadIdx.x + 1] = in[place()];
    if (threadIdx.x < 1) tile[threadIdx.x] = in[place()];
    __syncthreads();
    out[place()] = tile[threadIdx.x];
}

KERNEL(tied_grid_bound) {
    for (int i = place(); i < blockDim.x; i += gridDim.x * blockDim.x) out[i] = 1;
}

KERNEL(tied_two_each) {
    __shared__ int table[2048];
    for (int k = 0; k < 2; k++) table[k * blockDim.x + threadIdx.x] = in[k * blockDim.x + threadIdx.x];
    __syncthreads();
    out[place()] = table[in[place()] % 128];
}

KERNEL(tied_two_each_by_turn) {
    for (int k = 0; k < 2; k++) out[(2 * blockIdx.x + k) * blockDim.x + threadIdx.x] = k;
}

KERNEL(tied_two_each_carried) {
    for (int k = 0, own = 1; k < 2; k++) out[(2 * blockIdx.x + k) * blockDim.x + threadIdx.x] = own = own * own + 1;
}

KERNEL(tied_two_each_from_start) {
    for (int k = 0; k < 2; k++) out[(2 * blockIdx.x + k) * blockDim.x + threadIdx.x] = in[k * blockDim.x + threadIdx.x];
}

KERNEL(tied_two_each_with_halo) {
    __shared__ int tile[4096];
    int first = 2 * blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = 0; k < 2; k++) tile[k * blockDim.x + threadIdx.x] = in[first + k * blockDim.x];
    for (int k = 2; k < 3; k++) tile[k * blockDim.x + threadIdx.x] = in[first + k * blockDim.x];
    __syncthreads();
    for (int k = 0; k < 2; k++) out[first + k * blockDim.x] = tile[k * blockDim.x + threadIdx.x + 40];
}

KERNEL(tied_tiles_cut_short) {
    int i = place(), sum = 0;
    for (int start = 0; start < n; start += blockDim.x)
        for (int k = 0; k < blockDim.x && k < 40; k++) sum += in[start + k];
    if (i < n) out[i] = sum;
}

KERNEL(tied_first_turn) {
    int i = threadIdx.x;
    do out[i] = 1;
    while ((i += blockDim.x) < 20);
}

KERNEL(tied_halo_of_zeros) {
    __shared__ int tile[1025];
    tile[threadIdx.x + 1] = in[place()];
    if (threadIdx.x == 0) tile[0] = 0;
    __syncthreads();
    out[place()] = tile[threadIdx.x];
}

KERNEL(tied_tree_drops_values) {
    __shared__ int part[256];
    part[threadIdx.x] = place() < n ? in[place()] : 0;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half] / 2;
    }
    if (threadIdx.x == 0) atomicAdd(out, part[0]);
}

KERNEL(tied_sum_of_maxima) {
    __shared__ int part[256];
    int t = threadIdx.x;
    part[t] = place() < n ? in[place()] : 0;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half && part[t + half] > part[t]) part[t] = part[t + half];
    }
    if (t == 0) atomicAdd(out, part[0]);
}

KERNEL(tied_counter_from_one) {
    __shared__ int bins[100];
    for (int i = threadIdx.x; i < 100; i += blockDim.x) bins[i] = 1;
    __syncthreads();
    if (place() < n) atomicAdd(&bins[in[place()] % 100], 1);
    __syncthreads();
    for (int i = threadIdx.x; i < 100; i += blockDim.x) atomicAdd(&out[i], bins[i]);
}

struct Seat {
    int number;
    __device__ Seat(int first) : number(first + threadIdx.x) {}
};

KERNEL(tied_by_constructor) {
    Seat seat(1);
    out[place()] = seat.number;
}

struct Rank { int own = threadIdx.x; };
struct Ranked : Rank {};

KERNEL(tied_by_default_member) {
    Ranked ranked;
    out[place()] = ranked.own;
}

struct Total { int value; };
__device__ Total operator+(Total a, Total b) { return {a.value + b.value * (int)blockDim.x}; }

KERNEL(tied_by_operator) {
    Total one = {1}, sum = one + one;
    out[place()] = sum.value;
}

struct Half {
    int value;
    __device__ Half(int whole) : value(whole / 2) {}
};

KERNEL(tied_by_member) {
    Half half(threadIdx.x);
    out[place()] = blockIdx.x * blockDim.x + half.value;
}

__device__ int weight(float) { return 1; }
__device__ int weight(int value) { return value; }

KERNEL(tied_by_overload) { out[place()] = weight((int)threadIdx.x); }

template <int LEVEL> __device__ int bias() { return 1; }
template <> __device__ int bias<2>() { return blockDim.x; }

KERNEL(tied_by_specialisation) { out[place()] = bias<2>(); }

namespace wide { __device__ int index() { return place(); } }
namespace narrow { __device__ int index() { return threadIdx.x; } }

KERNEL(tied_by_namespace) { out[place()] = narrow::index(); }

__device__ int dot(int a, int b) { return a * b + blockDim.x; }

KERNEL(tied_by_familiar_name) { out[place()] = dot(in[place()], 2); }
