#include "tree-merge/model/frame_kind.h"

#include <ctype.h>
#include <string.h>

#include "common/hash_index.h"
#include "common/memory.h"

static bool is_installed_for_python(const char *path) {
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/") ||
           strstr(path, "/lib/python3") || strstr(path, "/lib64/python3");
}

static enum frame_kind classify_module(const char *module) {
    const char *name = text_basename(module);
    if (text_among(name,
                   "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx* libopen-pal* "
                   "libopen-rte* libpmix* libpmi.* libpmi2.* libprrte* mca_* libmca_* libucp.* "
                   "libucs.* libuct* libucm.* libucc* libfabric* libpsm* libibverbs* "
                   "librdmacm* libevent* libhwloc* hwloc_* libatp* MPI.cpython*"))
        return KIND_MPI;
    if (text_among(
            name,
            "libc.so* libc-2* libm.so* libm-2* libmvec* libpthread* libdl.* librt.* "
            "ld-linux* ld-2* libstdc++* libc++* libgcc_s* libgfortran* libgomp* libomp.* "
            "libomp-* libiomp* libasan* libnuma.* libxml2.* libudev.* libnl-* libltdl.* libmunge.* "
            "libpciaccess.* [vdso]"))
        return KIND_SYSTEM;
    if (text_among(name, "python python2* python3* libpython*") || strstr(module, "/lib-dynload/"))
        return KIND_INTERPRETER;
    return is_installed_for_python(module) ? KIND_EXTENSION : KIND_USER;
}

enum frame_kind frame_module_kind(const char *module) {
    static struct {
        const char *module;
        enum frame_kind kind;
    } recent[64];
    if (!module)
        return KIND_USER;
    size_t at = hash_mix(0, (uintptr_t)module) % COUNT_OF(recent);
    if (recent[at].module != module) {
        recent[at].module = module;
        recent[at].kind = classify_module(module);
    }
    return recent[at].kind;
}

bool frame_is_mpi_call(const struct frame *frame) {
    const char *name = frame->function ? frame->function : "";
    name += name[0] == 'P';
    return text_starts(name, "MPI_") && isupper((unsigned char)name[4]) && !strpbrk(name, ":(");
}

// In a traceback, code that Cython has compiled has the file's name as it was built.
static bool is_compiled_in(const char *file) {
    return text_starts(file, "<frozen ") ||
           (file[0] != '/' && (text_ends(file, ".pyx") || text_ends(file, ".pxi")));
}

static enum frame_kind classify_script(const char *file) {
    bool is_installed = file && (is_compiled_in(file) || is_installed_for_python(file));
    return is_installed ? KIND_PACKAGE : KIND_USER;
}

// For a program that has the interpreter linked into it.
static bool is_python_api(const char *name) {
    return text_starts(name, "_Py") ||
           text_among(name, "Py_* PyEval_* PyObject_* PyRun_* PyVectorcall_* PyImport_*");
}

enum frame_kind frame_kind(const struct frame *frame) {
    const char *name = frame->function ? frame->function : "";
    if (frame->language == LANGUAGE_PYTHON)
        return classify_script(frame->file);
    if (name[0] == '[')
        return KIND_MARKER;
    enum frame_kind kind = frame_module_kind(frame->module);
    if ((name[0] == '_' && text_among(name, "_start __libc_start* __clone*")) ||
        (kind == KIND_SYSTEM && text_among(name, "start_thread clone clone3")))
        return KIND_STARTUP;
    if (kind != KIND_USER)
        return kind;
    if (name[name[0] == '_'] == 'P' && is_python_api(name))
        return KIND_INTERPRETER;
    if (frame_is_mpi_call(frame) && (!frame->module || !frame->file))
        return KIND_MPI;
    bool in_header =
        frame->file &&
        (text_starts(frame->file, "/usr/include/") || strstr(frame->file, "/include/c++/") ||
         strstr(frame->file, "/lib/gcc/") || strstr(frame->file, "/lib/clang/"));
    return in_header ? KIND_HEADER : KIND_USER;
}

bool module_is_packaged(const char *module) {
    return module && text_among(module, "/usr/lib* /usr/bin/* /usr/sbin/* /lib/* /lib64/* /bin/*");
}

// To the user of a packaged program no code is their own, so the innermost says the most.
bool module_is_foreign(const char *module, const char *program) {
    if (!module || !program || module == program || module_is_packaged(program))
        return false;
    const char *folder = strstr(module, "/lib/") ?: strstr(module, "/lib64/");
    return module_is_packaged(module) ||
           (folder && strncmp(module, program, folder + 1 - module) != 0);
}
