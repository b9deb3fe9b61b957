// Follows emulator.h, for kernels that may be wrong. It needs an ELF linker.
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#undef __shared__
#define __shared__ static __attribute__((section("shared_memory")))
__shared__ int never_empty __attribute__((used));
extern int __start_shared_memory[], __stop_shared_memory[];

// Prints two checksums, which differ if the kernel has a race or reads shared memory that it has not set.
void launch_twice(Kernel *kernel, dim3 grid, dim3 block, int shared_bytes, int n) {
    for (int backwards = 0; backwards < 2; backwards++) {
        fflush(stdout);
        if (fork() == 0) {
            itimerval limit = {{}, {0, 500000}};
            setitimer(ITIMER_VIRTUAL, &limit, nullptr);
            is_backwards = backwards;
            before_block = [] {
                for (int *it = __start_shared_memory; it < __stop_shared_memory; it++) *it = 11 + 6 * is_backwards;
            };
            launch(kernel, grid, block, shared_bytes, n);
            fflush(stdout), _exit(0);
        }
        int status;
        wait(&status);
        if (status != 0) return (void)puts(backwards ? "crash" : "crash\ncrash");
    }
}
#define launch launch_twice
