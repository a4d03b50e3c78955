ENTRY(start)
SECTIONS {
	. = 0xffffffff81010000;
	.text : { _text = .; *(.text*) _etext = .; }
	.notes : { *(.note.gnu.build-id) }
	. = 0xffffffffc0100000;
	.module : { *(.module) }
	/DISCARD/ : { *(.eh_frame) }
}
