/* Start-up for QEMU, with the C library's files and console on the host through semihosting. */
#include "machine.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTICK_CONTROL (*(volatile uint32_t*)0xE000E010)
#define SYSTICK_RELOAD (*(volatile uint32_t*)0xE000E014)
#define SYSTICK_VALUE (*(volatile uint32_t*)0xE000E018)
#define SYSTICK_PERIOD 0x1000000
#define CCR (*(volatile uint32_t*)0xE000ED14)
#define CPACR (*(volatile uint32_t*)0xE000ED88)

extern char bss_start[], bss_end[], stack_end[];
void initialise_monitor_handles(void);
int main(void);

static volatile uint32_t wraps;

static uint64_t ticks_so_far(void) {
  uint32_t periods;
  uint32_t value;
  do {
    periods = wraps;
    value = SYSTICK_VALUE;
  } while (periods != wraps);
  return (uint64_t)periods * SYSTICK_PERIOD + (SYSTICK_PERIOD - value) % SYSTICK_PERIOD;
}

/* Under `-icount shift=7` every instruction lasts 128 ns. */
uint64_t count_instructions(void (*function)(void)) {
  const uint64_t before = ticks_so_far();
  const uint64_t start = ticks_so_far();
  function();
  const uint64_t end = ticks_so_far();
  const uint64_t of_reading = start - before;
  return (end - start - of_reading) * 1000 / (SYSTICK_MHZ * 128);
}

/* exit calls this, which the usual start-up files define. */
void _fini(void) {}

static void on_systick(void) { ++wraps; }
static void on_fault(void) { _exit(EXIT_FAILURE); }

__attribute__((noinline)) static void start(void) {
  memset(bss_start, 0, bss_end - bss_start);
  SYSTICK_RELOAD = SYSTICK_PERIOD - 1;
  SYSTICK_CONTROL = 7; /* From the core's clock, with an interrupt. */
  initialise_monitor_handles();
  exit(main());
}

/* Compiled code may use float and vector registers anywhere, so they are enabled first. */
void on_reset(void) {
#if __ARM_ARCH_ISA_THUMB == 1
  CCR |= 1 << 3; /* Unaligned accesses fault, as they do on a Cortex-M0+. */
#else
  CPACR = 0xF << 20;
#endif
  __asm volatile("isb" ::: "memory");
  start();
}

__attribute__((used, section(".vectors"))) static const struct {
  char* stack;
  void (*handlers[15])(void);
} vectors = {stack_end, {on_reset, on_fault, on_fault, [14] = on_systick}};
