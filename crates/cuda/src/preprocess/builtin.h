// What a compiler or its headers would define, as far as reading a kernel needs it.
#define __cplusplus 201703L
#define __linux__ 1
#define __FILE__ ""

// Annotations that the grammar does not know, or knows in only some positions.
#define __inline__ inline
#define __forceinline__ inline
#define __noinline__
#define __restrict __restrict__
#define __align__(bytes)
#define __declspec(list)
#define __maxnreg__(count)
#define _Pragma(text)
#define __typeof__ decltype
#define typeof(value) decltype(value)
#define __launch_bounds__(threads, ...) __launch_bounds__(threads)
#define __cluster_dims__(...) [[__cluster_dims__(__VA_ARGS__)]]
#define __block_size__(...) [[__block_size__(__VA_ARGS__)]]
// Expansion drops this too, unless it concerns the launch.
#define __attribute__(list) __attribute__(list)

// From <stdint.h>.
#define UINT8_C(number) number
#define UINT16_C(number) number
#define INT32_C(number) number
#define UINT32_C(number) number##U
#define INT64_C(number) number##LL
#define UINT64_C(number) number##ULL

// Operators that C++ also spells in words.
#define and &&
#define or ||
#define not !
#define not_eq !=
#define bitand &
#define bitor |
#define xor ^
#define compl ~

// HIP, in CUDA's spelling.
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) kernel<<<grid, block, shared>>>(__VA_ARGS__)
