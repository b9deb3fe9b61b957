// Runs a kernel on a real GPU, with the interface of emulator.h.

int cells[CELLS];
__device__ int input[CELLS], output[CELLS];

// Prints a checksum of the output, or what went wrong.
void launch(void kernel(const int *, int *, int), dim3 grid, dim3 block, int shared_bytes, int n) {
    void *in, *out;
    fill_input(cells);
    cudaGetSymbolAddress(&in, input), cudaGetSymbolAddress(&out, output);
    cudaMemcpy(in, cells, sizeof cells, cudaMemcpyHostToDevice), cudaMemset(out, 0, sizeof cells);
    kernel<<<grid, block, shared_bytes>>>((int *)in, (int *)out, n);
    cudaMemcpy(cells, out, sizeof cells, cudaMemcpyDeviceToHost);
    if (cudaError_t error = cudaGetLastError()) return (void)puts(cudaGetErrorString(error));
    print_checksum(cells);
}
