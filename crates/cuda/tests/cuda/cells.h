// What every kernel is given, and how its output is summed up.
#include <cstdio>

const int CELLS = 1 << 16;

void fill_input(int (&cells)[CELLS]) {
    for (int i = 0; i < CELLS; i++) cells[i] = i * 7919 % 1013;
}

void print_checksum(const int (&cells)[CELLS]) {
    unsigned long sum = 0;
    for (int cell : cells) sum = sum * 1000003 + cell;
    printf("%lu\n", sum);
}
