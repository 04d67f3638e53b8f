/* For a program linked with --wrap=jitlamp__NAME: the library calls wrap_NAME, which can call
 * real_NAME. */
#ifndef JITLAMP_TESTS_WRAP_H
#define JITLAMP_TESTS_WRAP_H

#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_jitlamp__" #name);                                \
    __typeof__(name) wrap_##name __asm__("__wrap_jitlamp__" #name)

#endif
