// The native methods of cloister.Native, over the public header alone.
// Text crosses as UTF-8 in byte arrays, since JNI's own strings are a variant that garbles characters beyond U+FFFF.
// Java has checked every handle, size and buffer that comes here.
#include <cloister.h>
#include <jni.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NATIVE_CLASS "cloister/Native"

// As in Native.java.
enum order {
    COLLECTIONS,
    CREATE,
    DESTROY,
    LIST,
    REMOVE,
    REMOVE_PREFIX,
    ISSUE_TOKEN,
    TOKENS,
    REVOKE_TOKEN,
    GRANT,
    GRANTS,
    REVOKE_GRANT,
};
enum {
    ENTRY_NUMBERS = 3,
    EVENT_NUMBERS = 4
};

static jmethodID failure_method;
static jmethodID refill_method;

// A copy of Native.pack's array: C strings, each after a byte that is 0 if it stands for NULL.
struct words {
    char *text;
    const char *next;
};

static void words_free(struct words *words) {
    free(words->text);
}

static void throw_failure(JNIEnv *env, enum cloister_status status, const char *message) {
    if ((*env)->ExceptionCheck(env)) {
        return;
    }
    jsize len = (jsize)strlen(message);
    jbyteArray text = (*env)->NewByteArray(env, len);
    jclass native = text ? (*env)->FindClass(env, NATIVE_CLASS) : NULL;
    if (native) {
        (*env)->SetByteArrayRegion(env, text, 0, len, (const jbyte *)message);
        jobject failure = (*env)->CallStaticObjectMethod(env, native, failure_method, (jint)status, text);
        if (!(*env)->ExceptionCheck(env)) {
            (*env)->Throw(env, failure);
        }
    }
}

static bool check(JNIEnv *env, const struct cloister *handle, enum cloister_status status) {
    if (status != CLOISTER_OK) {
        throw_failure(env, status, cloister_message(handle));
    }
    return status == CLOISTER_OK;
}

static void *allocate(JNIEnv *env, size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    check(env, NULL, memory ? CLOISTER_OK : CLOISTER_FAILED);
    return memory;
}

// `text` is NULL if an exception is pending.
static struct words words_copy(JNIEnv *env, jbyteArray packed) {
    jsize len = (*env)->GetArrayLength(env, packed);
    char *text = allocate(env, (size_t)len, 1);
    if (text) {
        (*env)->GetByteArrayRegion(env, packed, 0, len, (jbyte *)text);
    }
    return (struct words){text, text};
}

static const char *words_take(struct words *words) {
    if (!*words->next) {
        words->next++;
        return NULL;
    }
    const char *word = words->next + 1;
    words->next = word + strlen(word) + 1;
    return word;
}

#define WORDS __attribute__((cleanup(words_free))) struct words

static struct cloister *handle_of(jlong address) {
    return (struct cloister *)(intptr_t)address;  // NOLINT(performance-no-int-to-ptr): Java can hold it only so
}

static jbyteArray new_bytes(JNIEnv *env, const void *data, size_t len) {
    jbyteArray array = (*env)->NewByteArray(env, (jsize)len);
    if (array && len) {
        (*env)->SetByteArrayRegion(env, array, 0, (jsize)len, data);
    }
    return array;
}

static jlong native_connect(JNIEnv *env, jclass native, jbyteArray packed, jint count) {
    (void)native;
    WORDS words = words_copy(env, packed);
    struct cloister_option *options = words.text ? allocate(env, (size_t)count, sizeof *options) : NULL;
    if (!options) {
        return 0;
    }
    for (jint i = 0; i < count; i++) {
        options[i].name = words_take(&words);
        options[i].value = words_take(&words);
    }
    struct cloister *handle = NULL;
    enum cloister_status status = cloister_connect(options, &handle);
    free(options);
    if (!check(env, handle, status)) {
        cloister_close(handle);
        return 0;
    }
    return (jlong)(intptr_t)handle;
}

#define FORWARD(name, function)                                                                                        \
    static void name(JNIEnv *env, jclass native, jlong address) {                                                      \
        (void)env;                                                                                                     \
        (void)native;                                                                                                  \
        function(handle_of(address));                                                                                  \
    }

FORWARD(native_close, cloister_close)
FORWARD(native_cancel, cloister_cancel)
FORWARD(native_stop, cloister_docs_stop)

static jbyteArray native_call(JNIEnv *env, jclass native, jlong address, jbyteArray packed) {
    (void)native;
    WORDS words = words_copy(env, packed);
    if (!words.text) {
        return NULL;
    }
    struct cloister *handle = handle_of(address);
    const char *app = words_take(&words);
    const char *function = words_take(&words);
    const char *json = words_take(&words);
    struct cloister_bytes arguments = {json, json ? strlen(json) : 0};
    struct cloister_bytes value = {0};
    return check(env, handle, cloister_call(handle, app, function, arguments, &value))
               ? new_bytes(env, value.data, value.len)
               : NULL;
}

// `number` is a page's limit, or whether the holder may write.
static enum cloister_status carry_out(struct cloister *handle, enum order order, struct words *words, jint number,
                                      struct cloister_list *list, uint64_t *count) {
    const char *collection = words_take(words);
    const char *first = words_take(words);
    const char *second = words_take(words);
    switch (order) {
    case COLLECTIONS:
        return cloister_docs_collections(handle, list);
    case CREATE:
        return cloister_docs_create(handle, collection);
    case DESTROY:
        return cloister_docs_destroy(handle, collection);
    case LIST:
        return cloister_docs_list(handle, collection, first, second, (uint32_t)number, list);
    case REMOVE:
        return cloister_docs_remove(handle, collection, first);
    case REMOVE_PREFIX:
        return cloister_docs_remove_prefix(handle, collection, first, count);
    case ISSUE_TOKEN:
        return cloister_docs_issue_token(handle, collection, first, number, list);
    case TOKENS:
        return cloister_docs_tokens(handle, collection, list);
    case REVOKE_TOKEN:
        return cloister_docs_revoke_token(handle, collection, first);
    case GRANT:
        return cloister_docs_grant(handle, collection, first, second, number);
    case GRANTS:
        return cloister_docs_grants(handle, collection, list);
    case REVOKE_GRANT:
        return cloister_docs_revoke_grant(handle, collection, first);
    }
    abort();
}

// With `out` NULL it only measures.
static size_t join_texts(const struct cloister_list *list, char *out) {
    size_t len = 0;
    for (size_t i = 0; i <= list->count; i++) {
        const struct cloister_entry *entry = i < list->count ? &list->entries[i] : NULL;
        const char *const *texts = entry ? (const char *[]){entry->name, entry->id, entry->tenant, entry->token, NULL}
                                         : (const char *[]){list->next ? list->next : "", NULL};
        for (; *texts; texts++) {
            size_t size = strlen(*texts) + 1;
            if (out) {
                memcpy(out + len, *texts, size);
            }
            len += size;
        }
    }
    return len;
}

// Fills `out` as Entries.java reads it.
static void export_list(JNIEnv *env, const struct cloister_list *list, uint64_t count, jobjectArray out) {
    size_t number_count = list->count * ENTRY_NUMBERS + 1;
    size_t text_len = join_texts(list, NULL);
    jlong *numbers = allocate(env, number_count * sizeof *numbers + text_len, 1);
    if (!numbers) {
        return;
    }
    jlong *next = numbers;
    for (size_t i = 0; i < list->count; i++) {
        *next++ = (jlong)list->entries[i].bytes;
        *next++ = (jlong)list->entries[i].time;
        *next++ = list->entries[i].may_write;
    }
    *next++ = (jlong)count;
    jbyteArray texts = new_bytes(env, next, join_texts(list, (char *)next));
    jlongArray array = texts ? (*env)->NewLongArray(env, (jsize)number_count) : NULL;
    if (array) {
        (*env)->SetLongArrayRegion(env, array, 0, (jsize)number_count, numbers);
        (*env)->SetObjectArrayElement(env, out, 0, texts);
        (*env)->SetObjectArrayElement(env, out, 1, array);
    }
    free(numbers);
}

static void native_manage(JNIEnv *env, jclass native, jlong address, jint order, jbyteArray packed, jint number,
                          jobjectArray out) {
    (void)native;
    WORDS words = words_copy(env, packed);
    struct cloister *handle = handle_of(address);
    struct cloister_list list = {0};
    uint64_t count = 0;
    if (words.text && check(env, handle, carry_out(handle, (enum order)order, &words, number, &list, &count))) {
        export_list(env, &list, count, out);
    }
}

struct java_source {
    JNIEnv *env;
    jobject refill;
    const void *buffer;
};

static bool read_java(void *context, struct cloister_bytes *out) {
    const struct java_source *source = context;
    jint len = (*source->env)->CallIntMethod(source->env, source->refill, refill_method);
    *out = (struct cloister_bytes){source->buffer, (size_t)len};
    return !(*source->env)->ExceptionCheck(source->env);
}

static void native_put(JNIEnv *env, jclass native, jlong address, jbyteArray packed, jobject buffer, jobject refill,
                       jlong length) {
    (void)native;
    WORDS words = words_copy(env, packed);
    if (words.text) {
        struct cloister *handle = handle_of(address);
        struct java_source source = {env, refill, (*env)->GetDirectBufferAddress(env, buffer)};
        const char *collection = words_take(&words);
        const char *name = words_take(&words);
        check(env, handle, cloister_docs_put(handle, collection, name, read_java, &source, (uint64_t)length));
    }
}

// The first `count` pieces of a direct buffer, which have these lengths. NULL if an exception is pending.
static struct cloister_bytes *cut(JNIEnv *env, jobject buffer, jintArray lengths, size_t count) {
    const char *next = (*env)->GetDirectBufferAddress(env, buffer);
    struct cloister_bytes *pieces = allocate(env, count, sizeof *pieces);
    jint *each = pieces ? (*env)->GetIntArrayElements(env, lengths, NULL) : NULL;
    if (!each) {
        free(pieces);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        pieces[i] = (struct cloister_bytes){next, (size_t)each[i]};
        next += each[i];
    }
    (*env)->ReleaseIntArrayElements(env, lengths, each, JNI_ABORT);
    return pieces;
}

static void native_put_batch(JNIEnv *env, jclass native, jlong address, jbyteArray packed, jobject buffer,
                             jintArray lengths, jint count) {
    (void)native;
    WORDS words = words_copy(env, packed);
    struct cloister_bytes *pieces = words.text ? cut(env, buffer, lengths, 2 * (size_t)count) : NULL;
    struct cloister_document *documents = pieces ? allocate(env, (size_t)count, sizeof *documents) : NULL;
    if (documents) {
        for (size_t i = 0; i < (size_t)count; i++) {
            documents[i] = (struct cloister_document){pieces[2 * i], pieces[2 * i + 1]};
        }
        struct cloister *handle = handle_of(address);
        check(env, handle, cloister_docs_put_batch(handle, words_take(&words), documents, (size_t)count));
    }
    free(documents);
    free(pieces);
}

static void native_get(JNIEnv *env, jclass native, jlong address, jbyteArray packed, jlong offset, jlong length) {
    (void)native;
    WORDS words = words_copy(env, packed);
    if (words.text) {
        struct cloister *handle = handle_of(address);
        const char *collection = words_take(&words);
        const char *name = words_take(&words);
        check(env, handle, cloister_docs_get(handle, collection, name, (uint64_t)offset, (uint64_t)length));
    }
}

static jint native_read(JNIEnv *env, jclass native, jlong address, jobject buffer) {
    (void)native;
    struct cloister *handle = handle_of(address);
    struct cloister_bytes bytes = {0};
    if (check(env, handle, cloister_docs_read(handle, &bytes)) && bytes.len) {
        if (bytes.len > (size_t)(*env)->GetDirectBufferCapacity(env, buffer)) {
            abort();
        }
        memcpy((*env)->GetDirectBufferAddress(env, buffer), bytes.data, bytes.len);
    }
    return (jint)bytes.len;
}

static void native_search(JNIEnv *env, jclass native, jlong address, jbyteArray packed, jobject buffer,
                          jintArray lengths, jint flags, jint report, jlong max_count) {
    (void)native;
    WORDS words = words_copy(env, packed);
    size_t count = words.text ? (size_t)(*env)->GetArrayLength(env, lengths) : 0;
    struct cloister_bytes *patterns = words.text ? cut(env, buffer, lengths, count) : NULL;
    if (patterns) {
        struct cloister *handle = handle_of(address);
        const char *collection = words_take(&words);
        struct cloister_query query = {
            patterns, count, (unsigned)flags, (enum cloister_report)report, (uint64_t)max_count, words_take(&words)};
        check(env, handle, cloister_docs_search(handle, collection, &query));
    }
    free(patterns);
}

// Waits for one event, and adds those that have arrived while there is room. Returns how many.
// Each has its kind, its number, its offset and the end of its text in `buffer`.
static jint native_next(JNIEnv *env, jclass native, jlong address, jobject buffer, jlongArray out) {
    (void)native;
    struct cloister *handle = handle_of(address);
    char *text = (*env)->GetDirectBufferAddress(env, buffer);
    size_t capacity = (size_t)(*env)->GetDirectBufferCapacity(env, buffer);
    size_t most = (size_t)(*env)->GetArrayLength(env, out) / EVENT_NUMBERS;
    jlong(*rows)[EVENT_NUMBERS] = malloc(most * sizeof *rows);
    enum cloister_status status = rows ? CLOISTER_OK : CLOISTER_FAILED;
    size_t count = 0;
    size_t used = 0;
    struct cloister_event event = {0};
    while (rows && count < most && capacity - used >= CLOISTER_PIECE_MAX_BYTES && event.kind != CLOISTER_EVENT_END) {
        status = cloister_docs_next(handle, count == 0, &event);
        if (status != CLOISTER_OK || event.kind == CLOISTER_EVENT_NONE) {
            break;
        }
        if (event.text.len) {
            memcpy(text + used, event.text.data, event.text.len);
            used += event.text.len;
        }
        memcpy(rows[count++], (jlong[]){event.kind, (jlong)event.number, (jlong)event.offset, (jlong)used},
               sizeof *rows);
    }
    if (check(env, rows ? handle : NULL, status) && count) {
        (*env)->SetLongArrayRegion(env, out, 0, (jsize)(count * EVENT_NUMBERS), rows[0]);
    }
    free(rows);
    return (jint)count;
}

#define BUFFER "Ljava/nio/ByteBuffer;"

static const JNINativeMethod methods[] = {
    {"connect", "([BI)J", native_connect},
    {"close", "(J)V", native_close},
    {"cancel", "(J)V", native_cancel},
    {"stop", "(J)V", native_stop},
    {"call", "(J[B)[B", native_call},
    {"manage", "(JI[BI[Ljava/lang/Object;)V", native_manage},
    {"put", "(J[B" BUFFER "L" NATIVE_CLASS "$Refill;J)V", native_put},
    {"putBatch", "(J[B" BUFFER "[II)V", native_put_batch},
    {"get", "(J[BJJ)V", native_get},
    {"read", "(J" BUFFER ")I", native_read},
    {"search", "(J[B" BUFFER "[IIIJ)V", native_search},
    {"next", "(J" BUFFER "[J)I", native_next},
};

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    JNIEnv *env = NULL;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK) {
        return JNI_ERR;
    }
    jclass native = (*env)->FindClass(env, NATIVE_CLASS);
    jclass refill = native ? (*env)->FindClass(env, NATIVE_CLASS "$Refill") : NULL;
    refill_method = refill ? (*env)->GetMethodID(env, refill, "refill", "()I") : NULL;
    failure_method =
        refill_method ? (*env)->GetStaticMethodID(env, native, "failure", "(I[B)Lcloister/CloisterException;") : NULL;
    return failure_method && (*env)->RegisterNatives(env, native, methods, COUNT_OF(methods)) == JNI_OK ? JNI_VERSION_10
                                                                                                        : JNI_ERR;
}
