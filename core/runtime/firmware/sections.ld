/* For any machine, after its memory map. Nothing is loaded outside CODE: a debugger's flash loader
   overwrites RAM, and a power cycle empties it. A payload may hold code, so MAILBOX and a port's
   WEIGHTS must be executable. */

/* Sections outside these segments are left as they are, where QEMU would fill them with zeros. */
PHDRS {
  code PT_LOAD;
  data PT_LOAD;
}

ENTRY(on_reset)

SECTIONS {
  .text : { KEEP(*(.boot_loader)) KEEP(*(.vectors)) KEEP(*(.boot_header)) *(.text .text.*) } > CODE :code
  .rodata : { *(.rodata .rodata.*) } > CODE :code

  /* The stack comes first, so that it cannot overflow into the data. */
  .stack (NOLOAD) : { stack_start = .; . += 16K; stack_end = .; } > DATA :NONE
  .data : { data_start = .; *(.data .data.*) data_end = .; } > DATA AT> CODE :data
  .bss (NOLOAD) : { bss_start = .; *(.bss .bss.* COMMON) bss_end = .; } > DATA :NONE
  data_image = LOADADDR(.data);

  .fast_memory (NOLOAD) : { fast_start = .; . += LENGTH(FAST); fast_end = .; } > FAST :NONE
  .slow_memory (NOLOAD) : { slow_start = .; . += LENGTH(SLOW); slow_end = .; } > SLOW :NONE
  .slow2_memory (NOLOAD) : { slow2_start = .; . += LENGTH(SLOW2); slow2_end = .; } > SLOW2 :NONE
  .mailbox (NOLOAD) : { mailbox_start = .; . += LENGTH(MAILBOX); mailbox_end = .; } > MAILBOX :NONE

  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.*) }
}
