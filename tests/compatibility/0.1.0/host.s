	.file	"host.c"
	.text
	.p2align 4
	.type	take_stack, @function
take_stack:
.LFB9:
	.cfi_startproc
	movdqa	.LC0(%rip), %xmm0
	movl	$2, %eax
	movups	%xmm0, (%rdi)
	ret
	.cfi_endproc
.LFE9:
	.size	take_stack, .-take_stack
	.section	.rodata
	.align 8
.LC1:
	.string	"jit"
	.string	"compile"
	.string	""
	.string	"host.c"
	.string	"%s at level %d, %.1f"
	.section	.rodata.str1.1,"aMS",@progbits,1
.LC2:
	.string	"outer"
.LC3:
	.string	"inner"
.LC6:
	.string	"app.src"
	.text
	.p2align 4
	.type	add_code, @function
add_code:
.LFB8:
	.cfi_startproc
	pushq	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset 3, -16
	subq	$320, %rsp
	.cfi_def_cfa_offset 336
#APP
# 46 "host.c" 1
	7784: .byte 0xa9
.long .L4-.-4
.ifndef _.stapsdt.base
.pushsection .stapsdt.base,"aG",%progbits,.stapsdt.base,comdat
.weak _.stapsdt.base
.hidden _.stapsdt.base
_.stapsdt.base: .zero 1
.size _.stapsdt.base,1
.popsection
.endif
.ifndef .Ljitlamp_load
.hidden __start_jitlamp_sites1
.hidden __stop_jitlamp_sites1
.pushsection .bss.jitlamp_module,"awG",%nobits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_module: .zero 64
.popsection
.pushsection .text.jitlamp_module,"axG",%progbits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_load: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
.byte 0x48,0x8d,0x35
.long __start_jitlamp_sites1-.-4
.byte 0x48,0x8d,0x15
.long __stop_jitlamp_sites1-.-4
jmp jitlamp__site_load_module@PLT
.Ljitlamp_unload: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
jmp jitlamp__site_unload_module@PLT
.popsection
.pushsection .init_array.00100,"awG",%init_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_load
.popsection
.pushsection .fini_array.00100,"awG",%fini_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_unload
.popsection
.endif
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7784b-.
.long .LC1-.
.long 46
.short 1281
.byte 1,0
.quad 0
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "jit"
.asciz "compile"
.asciz ""
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
.L7:
	xorl	%ebx, %ebx
	leaq	.LC2(%rip), %rdx
.L5:
	leaq	.LC3(%rip), %rax
	pxor	%xmm0, %xmm0
	movl	$21, %ecx
	xorl	%esi, %esi
	movq	%rax, 64(%rsp)
	movq	.LC4(%rip), %rax
	leaq	144(%rsp), %rdi
	movups	%xmm0, 72(%rsp)
	movq	%rax, 8(%rsp)
	leaq	8(%rsp), %rax
	movq	%rax, 80(%rsp)
	xorl	%eax, %eax
	rep stosq
	leaq	16(%rsp), %rax
	movups	%xmm0, 88(%rsp)
	leaq	128(%rsp), %rdi
	movq	%rax, 152(%rsp)
	leaq	.LC6(%rip), %rax
	movq	%rax, 168(%rsp)
	movq	.LC7(%rip), %rax
	movups	%xmm0, 104(%rsp)
	movdqa	.LC5(%rip), %xmm0
	movq	%rax, 32(%rsp)
	leaq	32(%rsp), %rax
	movq	%rax, 184(%rsp)
	leaq	64(%rsp), %rax
	movq	$0, 120(%rsp)
	movq	$1, 88(%rsp)
	movl	$11, 120(%rsp)
	movq	$184, 128(%rsp)
	movq	%rdx, 136(%rsp)
	movq	$1, 160(%rsp)
	movl	$10, 176(%rsp)
	movl	$0, 40(%rsp)
	movq	$0, 48(%rsp)
	movq	$1, 192(%rsp)
	movq	%rax, 256(%rsp)
	movq	$1, 264(%rsp)
	movaps	%xmm0, 16(%rsp)
	call	jitlamp_jit_add@PLT
	testb	%bl, %bl
	jne	.L12
.L3:
	addq	$320, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 16
	popq	%rbx
	.cfi_def_cfa_offset 8
	ret
.L4:
	.cfi_restore_state
	movl	$511, %ecx
	leaq	.LC2(%rip), %rdx
	leaq	328(%rsp), %rsi
	movq	$-2, %rax
	salq	$53, %rcx
#APP
# 46 "host.c" 1
	.pushsection .bss.jitlamp,"aw?",%nobits
.balign 8
7781: .zero 8
.popsection
.ifndef .Ljitlamp_rax
.set .Ljitlamp_rax,0
.set .Ljitlamp_rcx,1
.set .Ljitlamp_rdx,2
.set .Ljitlamp_rsi,3
.set .Ljitlamp_rdi,4
.set .Ljitlamp_r8,5
.set .Ljitlamp_r9,6
.set .Ljitlamp_r10,7
.set .Ljitlamp_rbx,8
.set .Ljitlamp_rbp,9
.set .Ljitlamp_r12,10
.set .Ljitlamp_r13,11
.set .Ljitlamp_r14,12
.set .Ljitlamp_r15,13
.set .Ljitlamp_rsp,14
.endif
.byte 0x4c,0x8d,0x1d,6,0,0,0
jmp *jitlamp__site_trampoline@GOTPCREL(%rip)
7784: .byte 0x0f,0x1f,0x05
.long 7780f-.-4
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7781b-.
.long .LC1-.
.long 46
.short 1281
.byte 2,0+1+1+1
.quad 0|(.Ljitlamp_rdx<<(4*0))|(.Ljitlamp_rax<<(4*1))|(.Ljitlamp_rcx<<(4*2))|(.Ljitlamp_rsi<<40)
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "jit"
.asciz "compile_hit"
.asciz "-8@%rdx -8@%rax -8@%rcx "
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
	movl	$1, %ebx
	jmp	.L5
.L12:
	movl	%eax, %edx
	movl	$46, %ecx
	movl	$1, %esi
#APP
# 244 "../../include/jitlamp/trace_sites.h" 1
	.ifndef .Ljitlamp_rax
.set .Ljitlamp_rax,0
.set .Ljitlamp_rcx,1
.set .Ljitlamp_rdx,2
.set .Ljitlamp_rsi,3
.set .Ljitlamp_rdi,4
.set .Ljitlamp_r8,5
.set .Ljitlamp_r9,6
.set .Ljitlamp_r10,7
.set .Ljitlamp_rbx,8
.set .Ljitlamp_rbp,9
.set .Ljitlamp_r12,10
.set .Ljitlamp_r13,11
.set .Ljitlamp_r14,12
.set .Ljitlamp_r15,13
.set .Ljitlamp_rsp,14
.endif
.byte 0x4c,0x8d,0x1d,6,0,0,0
jmp *jitlamp__site_trampoline@GOTPCREL(%rip)
7784: .byte 0x0f,0x1f,0x05
.long 7780f-.-4
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long .-.
.long .-.
.long 0
.short 0
.byte 3,3
.quad 0|(.Ljitlamp_rcx<<(4*0))|(.Ljitlamp_rsi<<(4*1))|(.Ljitlamp_rdx<<(4*2))
.popsection

# 0 "" 2
#NO_APP
	jmp	.L3
	.cfi_endproc
.LFE8:
	.size	add_code, .-add_code
	.section	.rodata.str1.1
.LC9:
	.string	"Pair"
.LC10:
	.string	"next"
	.text
	.p2align 4
	.type	describe, @function
describe:
.LFB4:
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rdx, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	movq	%rsi, %rbx
	xorl	%esi, %esi
	movq	%rbx, %rdi
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	movq	8(%rdx), %r8
	leaq	.LC9(%rip), %rdx
	leaq	(%r8,%r8,4), %rax
	leaq	(%rax,%rax,4), %rcx
	salq	$2, %rcx
	call	jitlamp_heap_object@PLT
	movq	0(%rbp), %rcx
	movq	%rbx, %rdi
	xorl	%esi, %esi
	leaq	.LC10(%rip), %rdx
	call	jitlamp_heap_field@PLT
	addq	$8, %rsp
	.cfi_def_cfa_offset 24
	xorl	%eax, %eax
	popq	%rbx
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE4:
	.size	describe, .-describe
	.section	.rodata.str1.1
.LC11:
	.string	"first"
	.text
	.p2align 4
	.type	roots, @function
roots:
.LFB3:
	.cfi_startproc
	subq	$8, %rsp
	.cfi_def_cfa_offset 16
	movq	%rdi, %rcx
	leaq	.LC11(%rip), %rdx
	movq	%rsi, %rdi
	movl	$1, %esi
	call	jitlamp_heap_field@PLT
	xorl	%eax, %eax
	addq	$8, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE3:
	.size	roots, .-roots
	.section	.rodata.str1.1
.LC12:
	.string	"heap.heapsnapshot"
.LC13:
	.string	"three pairs"
	.text
	.p2align 4
	.type	write_heap_body.constprop.0, @function
write_heap_body.constprop.0:
.LFB11:
	.cfi_startproc
	subq	$152, %rsp
	.cfi_def_cfa_offset 160
	pxor	%xmm0, %xmm0
	leaq	roots(%rip), %rdx
	xorl	%esi, %esi
	movq	%rsp, %rax
	movups	%xmm0, 56(%rsp)
	leaq	48(%rsp), %rdi
	movq	%rax, 16(%rsp)
	leaq	16(%rsp), %rax
	movq	%rax, 32(%rsp)
	leaq	describe(%rip), %rax
	movups	%xmm0, 72(%rsp)
	movq	%rax, %xmm1
	leaq	32(%rsp), %rax
	movups	%xmm0, 104(%rsp)
	movq	%rdx, %xmm0
	punpcklqdq	%xmm1, %xmm0
	movq	$0, (%rsp)
	movaps	%xmm0, 64(%rsp)
	movq	%rax, %xmm0
	leaq	.LC12(%rip), %rax
	movq	$3, 8(%rsp)
	movq	%rax, %xmm2
	leaq	.LC13(%rip), %rax
	punpcklqdq	%xmm2, %xmm0
	movq	$2, 24(%rsp)
	movq	$1, 40(%rsp)
	movq	$0, 120(%rsp)
	movq	$88, 48(%rsp)
	movq	%rax, 128(%rsp)
	movups	%xmm0, 88(%rsp)
	call	jitlamp_heap_write@PLT
	addq	$152, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE11:
	.size	write_heap_body.constprop.0, .-write_heap_body.constprop.0
	.section	.rodata
.LC14:
	.string	"heap"
	.string	"write"
	.string	""
	.string	"host.c"
	.string	"%s"
	.section	.text.unlikely,"ax",@progbits
	.type	write_heap_traced.constprop.0, @function
write_heap_traced.constprop.0:
.LFB12:
	.cfi_startproc
	pushq	%rax
	.cfi_def_cfa_offset 16
	leaq	.LC12(%rip), %rax
	leaq	8(%rsp), %rdx
#APP
# 31 "host.c" 1
	.pushsection .bss.jitlamp,"aw?",%nobits
.balign 8
7781: .zero 8
.popsection
.ifndef .Ljitlamp_rax
.set .Ljitlamp_rax,0
.set .Ljitlamp_rcx,1
.set .Ljitlamp_rdx,2
.set .Ljitlamp_rsi,3
.set .Ljitlamp_rdi,4
.set .Ljitlamp_r8,5
.set .Ljitlamp_r9,6
.set .Ljitlamp_r10,7
.set .Ljitlamp_rbx,8
.set .Ljitlamp_rbp,9
.set .Ljitlamp_r12,10
.set .Ljitlamp_r13,11
.set .Ljitlamp_r14,12
.set .Ljitlamp_r15,13
.set .Ljitlamp_rsp,14
.endif
.byte 0x4c,0x8d,0x1d,6,0,0,0
jmp *jitlamp__site_trampoline@GOTPCREL(%rip)
7784: .byte 0x0f,0x1f,0x05
.long 7780f-.-4
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7781b-.
.long .LC14-.
.long 31
.short 1281
.byte 2,0+1
.quad 0|(.Ljitlamp_rax<<(4*0))|(.Ljitlamp_rdx<<40)
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "heap"
.asciz "write_hit"
.asciz "-8@%rax "
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
	call	write_heap_body.constprop.0
	xorl	%edx, %edx
	movl	$31, %ecx
#APP
# 244 "../../include/jitlamp/trace_sites.h" 1
	.ifndef .Ljitlamp_rax
.set .Ljitlamp_rax,0
.set .Ljitlamp_rcx,1
.set .Ljitlamp_rdx,2
.set .Ljitlamp_rsi,3
.set .Ljitlamp_rdi,4
.set .Ljitlamp_r8,5
.set .Ljitlamp_r9,6
.set .Ljitlamp_r10,7
.set .Ljitlamp_rbx,8
.set .Ljitlamp_rbp,9
.set .Ljitlamp_r12,10
.set .Ljitlamp_r13,11
.set .Ljitlamp_r14,12
.set .Ljitlamp_r15,13
.set .Ljitlamp_rsp,14
.endif
.byte 0x4c,0x8d,0x1d,6,0,0,0
jmp *jitlamp__site_trampoline@GOTPCREL(%rip)
7784: .byte 0x0f,0x1f,0x05
.long 7780f-.-4
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long .-.
.long .-.
.long 0
.short 0
.byte 3,3
.quad 0|(.Ljitlamp_rcx<<(4*0))|(.Ljitlamp_rdx<<(4*1))|(.Ljitlamp_rdx<<(4*2))
.popsection

# 0 "" 2
#NO_APP
	popq	%rdx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE12:
	.size	write_heap_traced.constprop.0, .-write_heap_traced.constprop.0
	.section	.rodata
	.align 8
.LC15:
	.string	"jit"
	.string	"deoptimize"
	.string	"slow"
	.string	"host.c"
	.string	"in %pS"
.LC16:
	.string	"jit"
	.string	"sound"
	.string	""
	.string	"host.c"
	.string	"%u"
	.section	.text.unlikely
.LCOLDB17:
	.section	.text.startup,"ax",@progbits
.LHOTB17:
	.p2align 4
	.globl	main
	.type	main, @function
main:
.LFB10:
	.cfi_startproc
	subq	$8, %rsp
	.cfi_def_cfa_offset 16
	leaq	take_stack(%rip), %rdi
	call	jitlamp_trace_set_stack_callback@PLT
	xorl	%edi, %edi
	call	jitlamp_jit_connect_trace@PLT
	testl	%eax, %eax
	je	.L22
.L24:
	movl	$1, %eax
.L21:
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 8
	ret
.L22:
	.cfi_restore_state
	call	jitlamp_trace_start_from_env@PLT
	testl	%eax, %eax
	jne	.L24
	call	add_code
	testl	%eax, %eax
	jne	.L24
#APP
# 76 "host.c" 1
	7784: .byte 0xa9
.long .L25-.-4
.ifndef _.stapsdt.base
.pushsection .stapsdt.base,"aG",%progbits,.stapsdt.base,comdat
.weak _.stapsdt.base
.hidden _.stapsdt.base
_.stapsdt.base: .zero 1
.size _.stapsdt.base,1
.popsection
.endif
.ifndef .Ljitlamp_load
.hidden __start_jitlamp_sites1
.hidden __stop_jitlamp_sites1
.pushsection .bss.jitlamp_module,"awG",%nobits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_module: .zero 64
.popsection
.pushsection .text.jitlamp_module,"axG",%progbits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_load: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
.byte 0x48,0x8d,0x35
.long __start_jitlamp_sites1-.-4
.byte 0x48,0x8d,0x15
.long __stop_jitlamp_sites1-.-4
jmp jitlamp__site_load_module@PLT
.Ljitlamp_unload: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
jmp jitlamp__site_unload_module@PLT
.popsection
.pushsection .init_array.00100,"awG",%init_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_load
.popsection
.pushsection .fini_array.00100,"awG",%fini_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_unload
.popsection
.endif
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7784b-.
.long .LC15-.
.long 76
.short 512
.byte 1,0
.quad 0
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "jit"
.asciz "deoptimize"
.asciz ""
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
.L26:
#APP
# 77 "host.c" 1
	7784: .byte 0xa9
.long .L27-.-4
.ifndef _.stapsdt.base
.pushsection .stapsdt.base,"aG",%progbits,.stapsdt.base,comdat
.weak _.stapsdt.base
.hidden _.stapsdt.base
_.stapsdt.base: .zero 1
.size _.stapsdt.base,1
.popsection
.endif
.ifndef .Ljitlamp_load
.hidden __start_jitlamp_sites1
.hidden __stop_jitlamp_sites1
.pushsection .bss.jitlamp_module,"awG",%nobits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_module: .zero 64
.popsection
.pushsection .text.jitlamp_module,"axG",%progbits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_load: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
.byte 0x48,0x8d,0x35
.long __start_jitlamp_sites1-.-4
.byte 0x48,0x8d,0x15
.long __stop_jitlamp_sites1-.-4
jmp jitlamp__site_load_module@PLT
.Ljitlamp_unload: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
jmp jitlamp__site_unload_module@PLT
.popsection
.pushsection .init_array.00100,"awG",%init_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_load
.popsection
.pushsection .fini_array.00100,"awG",%fini_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_unload
.popsection
.endif
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7784b-.
.long .LC16-.
.long 77
.short 2
.byte 1,0
.quad 0
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "jit"
.asciz "sound"
.asciz ""
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
.L28:
#APP
# 31 "host.c" 1
	7784: .byte 0xa9
.long .L29-.-4
.ifndef _.stapsdt.base
.pushsection .stapsdt.base,"aG",%progbits,.stapsdt.base,comdat
.weak _.stapsdt.base
.hidden _.stapsdt.base
_.stapsdt.base: .zero 1
.size _.stapsdt.base,1
.popsection
.endif
.ifndef .Ljitlamp_load
.hidden __start_jitlamp_sites1
.hidden __stop_jitlamp_sites1
.pushsection .bss.jitlamp_module,"awG",%nobits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_module: .zero 64
.popsection
.pushsection .text.jitlamp_module,"axG",%progbits,jitlamp__module1,comdat
.balign 8
.Ljitlamp_load: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
.byte 0x48,0x8d,0x35
.long __start_jitlamp_sites1-.-4
.byte 0x48,0x8d,0x15
.long __stop_jitlamp_sites1-.-4
jmp jitlamp__site_load_module@PLT
.Ljitlamp_unload: endbr64
.byte 0x48,0x8d,0x3d
.long .Ljitlamp_module-.-4
jmp jitlamp__site_unload_module@PLT
.popsection
.pushsection .init_array.00100,"awG",%init_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_load
.popsection
.pushsection .fini_array.00100,"awG",%fini_array,jitlamp__module1,comdat
.balign 8
.quad .Ljitlamp_unload
.popsection
.endif
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7784b-.
.long .LC14-.
.long 31
.short 1281
.byte 1,0
.quad 0
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "heap"
.asciz "write"
.asciz ""
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
	call	write_heap_body.constprop.0
.L31:
	testl	%eax, %eax
	setne	%al
	movzbl	%al, %eax
	jmp	.L21
.L25:
	movl	$65536, %eax
#APP
# 76 "host.c" 1
	.pushsection .bss.jitlamp,"aw?",%nobits
.balign 8
7781: .zero 8
.popsection
.ifndef .Ljitlamp_rax
.set .Ljitlamp_rax,0
.set .Ljitlamp_rcx,1
.set .Ljitlamp_rdx,2
.set .Ljitlamp_rsi,3
.set .Ljitlamp_rdi,4
.set .Ljitlamp_r8,5
.set .Ljitlamp_r9,6
.set .Ljitlamp_r10,7
.set .Ljitlamp_rbx,8
.set .Ljitlamp_rbp,9
.set .Ljitlamp_r12,10
.set .Ljitlamp_r13,11
.set .Ljitlamp_r14,12
.set .Ljitlamp_r15,13
.set .Ljitlamp_rsp,14
.endif
.byte 0x4c,0x8d,0x1d,6,0,0,0
jmp *jitlamp__site_trampoline@GOTPCREL(%rip)
7784: .byte 0x0f,0x1f,0x05
.long 7780f-.-4
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7781b-.
.long .LC15-.
.long 76
.short 512
.byte 2,0+1
.quad 0|(.Ljitlamp_rax<<(4*0))
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "jit"
.asciz "deoptimize_hit"
.asciz "-8@%rax "
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
	jmp	.L26
.L27:
	movl	$7, %eax
#APP
# 77 "host.c" 1
	.pushsection .bss.jitlamp,"aw?",%nobits
.balign 8
7781: .zero 8
.popsection
.ifndef .Ljitlamp_rax
.set .Ljitlamp_rax,0
.set .Ljitlamp_rcx,1
.set .Ljitlamp_rdx,2
.set .Ljitlamp_rsi,3
.set .Ljitlamp_rdi,4
.set .Ljitlamp_r8,5
.set .Ljitlamp_r9,6
.set .Ljitlamp_r10,7
.set .Ljitlamp_rbx,8
.set .Ljitlamp_rbp,9
.set .Ljitlamp_r12,10
.set .Ljitlamp_r13,11
.set .Ljitlamp_r14,12
.set .Ljitlamp_r15,13
.set .Ljitlamp_rsp,14
.endif
.byte 0x4c,0x8d,0x1d,6,0,0,0
jmp *jitlamp__site_trampoline@GOTPCREL(%rip)
7784: .byte 0x0f,0x1f,0x05
.long 7780f-.-4
.pushsection jitlamp_sites1,"aR?",%progbits
.balign 8
7780: .long 7781b-.
.long .LC16-.
.long 77
.short 2
.byte 2,0+1
.quad 0|(.Ljitlamp_rax<<(4*0))
.popsection
.pushsection .note.stapsdt,"?","note"
.balign 4
.long 8,7783f-7782f,3
.asciz "stapsdt"
7782: .quad 7784b,_.stapsdt.base,0
.asciz "jit"
.asciz "sound_hit"
.asciz "-8@%rax "
7783: .balign 4
.popsection

# 0 "" 2
#NO_APP
	jmp	.L28
	.cfi_endproc
	.section	.text.unlikely
	.cfi_startproc
	.type	main.cold, @function
main.cold:
.LFSB10:
.L29:
	.cfi_def_cfa_offset 16
	call	write_heap_traced.constprop.0
	jmp	.L31
	.cfi_endproc
.LFE10:
	.section	.text.startup
	.size	main, .-main
	.section	.text.unlikely
	.size	main.cold, .-main.cold
.LCOLDE17:
	.section	.text.startup
.LHOTE17:
	.section	.rodata.cst16,"aM",@progbits,16
	.align 16
.LC0:
	.quad	65542
	.quad	65538
	.section	.rodata.cst8,"aM",@progbits,8
	.align 8
.LC4:
	.long	4
	.long	8
	.section	.rodata.cst16
	.align 16
.LC5:
	.quad	65536
	.quad	16
	.section	.rodata.cst8
	.align 8
.LC7:
	.long	4
	.long	3
	.ident	"GCC: (Debian 12.2.0-14+deb12u1) 12.2.0"
	.section	.note.GNU-stack,"",@progbits
