/* The native methods of Waiting.java. */
#include <jni.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void Java_Waiting_block(JNIEnv *env, jclass class);
void Java_Waiting_callBack(JNIEnv *env, jclass class);
void Java_Waiting_callBackInThread(JNIEnv *env, jclass class);
void Java_Waiting_callBackAndForget(JNIEnv *env, jclass class);
void Java_Waiting_damageCaller(JNIEnv *env, jclass class);
void Java_Waiting_store(JNIEnv *env, jclass class);

static JavaVM *machine;
static int *volatile nowhere;

JNIEXPORT void Java_Waiting_block(JNIEnv *env, jclass class)
{
    (void)env, (void)class;
    if (write(STDOUT_FILENO, "ready\n", 6) != 6)
        abort();
    for (;;)
        pause();
}

JNIEXPORT void Java_Waiting_callBack(JNIEnv *env, jclass class)
{
    (*env)->CallStaticVoidMethod(env, class,
                                 (*env)->GetStaticMethodID(env, class, "calledBack", "()V"));
}

static void *run_thread(void *class)
{
    JNIEnv *env;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "attached from C, with a long name", NULL};
    if ((*machine)->AttachCurrentThread(machine, (void **)&env, &arguments))
        abort();
    Java_Waiting_callBack(env, class);
    return NULL;
}

JNIEXPORT void Java_Waiting_callBackInThread(JNIEnv *env, jclass class)
{
    pthread_t thread;
    if ((*env)->GetJavaVM(env, &machine) ||
        pthread_create(&thread, NULL, run_thread, (*env)->NewGlobalRef(env, class)) ||
        pthread_join(thread, NULL))
        abort();
}

/* It loses its own return address, so that no unwinder can pass it. */
JNIEXPORT void Java_Waiting_callBackAndForget(JNIEnv *env, jclass class)
{
    ((void *volatile *)__builtin_frame_address(0))[1] = (void *)1;
    Java_Waiting_callBack(env, class);
}

/* Follows frame pointers to the interpreted frame that called the native method, and makes the slot
 * for its method point at the stack. */
JNIEXPORT void Java_Waiting_damageCaller(JNIEnv *env, jclass class)
{
    void *volatile **own = __builtin_frame_address(0);
    void *volatile *caller = own[0][0];
    caller[-3] = (void *)own;
    Java_Waiting_block(env, class);
}

JNIEXPORT void Java_Waiting_store(JNIEnv *env, jclass class)
{
    (void)env, (void)class;
    *nowhere = 1;
}
