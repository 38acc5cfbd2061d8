/* The generator behind `random(...)`. */
#include "runtime/directives/inputs/private.h"

static void seed(uint32_t *state)
{
    state[0] = 0x34234;
    for (uint32_t i = 1; i < VKML_TWISTER_WORDS; i++) {
        state[i] = 1812433253u * (state[i - 1] ^ (state[i - 1] >> 30)) + i;
    }
}

static void twist(uint32_t *state)
{
    for (size_t i = 0; i < VKML_TWISTER_WORDS; i++) {
        uint32_t joined =
            (state[i] & 0x80000000u) | (state[(i + 1) % VKML_TWISTER_WORDS] & 0x7FFFFFFFu);
        state[i] =
            state[(i + 397) % VKML_TWISTER_WORDS] ^ (joined >> 1) ^ (joined & 1 ? 0x9908B0DFu : 0);
    }
}

uint32_t vkml_twister_next(vkml_twister *twister)
{
    size_t index = twister->drawn % VKML_TWISTER_WORDS;
    if (twister->drawn == 0) {
        seed(twister->state);
    } else if (index == 0) {
        twist(twister->state);
    }
    twister->drawn++;
    uint32_t bits = twister->state[index];
    bits ^= bits >> 11;
    bits ^= (bits << 7) & 0x9D2C5680u;
    bits ^= (bits << 15) & 0x0EFC6000u;
    return bits ^ (bits >> 18);
}
