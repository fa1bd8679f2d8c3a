#include "gather/inspect/python_frames.h"

#include "gather/arch/arch.h"
#include "gather/python/source.h"
#include "tree-merge/model/intern.h"

// What each binary has said about its interpreter.
static ARRAY(struct interpreter_binary {
    const struct elf_module *binary;
    uint64_t runtime; // the address of _PyRuntime as it was linked; 0 if it has none
    uint32_t version;
}) binaries;

static uint32_t version_of(struct elf_module *binary) {
    enum { FINAL_RELEASE = 0xf0, FIRST_WITH_RUNTIME = 7 };
    uint32_t version;
    uint64_t address = elf_module_variable(binary, "Py_Version");
    const uint8_t *bytes = address ? elf_module_bytes(binary, address, sizeof version) : NULL;
    if (bytes)
        return memcpy(&version, bytes, sizeof version), version;
    unsigned minor = FIRST_WITH_RUNTIME;
    for (size_t i = 0; i < python_layout_count; i++)
        if (python_layouts[i].new_symbol &&
            elf_module_variable(binary, python_layouts[i].new_symbol))
            minor = python_layouts[i].minor;
    return 3 << 24 | minor << 16 | FINAL_RELEASE;
}

static struct interpreter_binary examine(struct elf_module *binary) {
    ARRAY_EACH (known, binaries)
        if (known->binary == binary)
            return *known;
    struct interpreter_binary found = {binary, elf_module_variable(binary, "_PyRuntime"), 0};
    found.version = found.runtime ? version_of(binary) : 0;
    return *ARRAY_ADD(binaries) = found;
}

static size_t read_space(const void *space, uint64_t address, void *bytes, size_t size) {
    return address_space_read(space, address, bytes, size);
}

// By how much the binary was moved as it was loaded.
static uint64_t load_bias(const struct elf_module *binary, const struct mapping *code) {
    ARRAY_EACH (segment, binary->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            segment->p_offset + segment->p_filesz > code->offset)
            return code->start - code->offset - (segment->p_vaddr - segment->p_offset);
    return 0;
}

// The interpreter is in libpython, or else linked into the program.
static bool may_hold_interpreter(const struct mapping *mapping) {
    if (!mapping->executable || !mapping->inode)
        return false;
    const char *name = text_basename(mapping->path);
    return text_starts(name, "libpython") || !strstr(name, ".so");
}

void python_find_runtime(struct address_space *space) {
    ARRAY_EACH (mapping, space->mappings) {
        if (space->python.address || !may_hold_interpreter(mapping))
            continue;
        struct elf_module *binary = address_space_binary(space, mapping);
        struct interpreter_binary found = examine(binary);
        if (found.runtime)
            space->python =
                python_runtime_open(found.version, found.runtime + load_bias(binary, mapping),
                                    arch_traits.tid_in_pthread, read_space, space);
    }
}

bool python_open_reader(const struct address_space *space, struct python_reader *reader) {
    if (space->python.layout)
        python_reader_start(reader, &space->python, read_space, space);
    return space->python.layout != NULL;
}

void python_take_stack(const struct address_space *space, pid_t tid, bool is_held,
                       struct python_stack *stack) {
    struct python_reader reader;
    if (python_open_reader(space, &reader))
        python_stack_read(&reader, tid, is_held, stack);
}

void python_name_callees(struct python_stack *stack, time_t since) {
    ARRAY_EACH (frame, stack->frames) {
        struct frame reported = python_report_frame(frame);
        if (frame_kind(&reported) == KIND_USER)
            frame->callee = python_callee(frame->file, frame->position, since);
    }
}

void python_add_traceback(struct python_stack *stack, const struct python_exception *exception) {
    ARRAY_ADD(stack->frames)->function = intern_format(FRAME_UNCAUGHT "%s]", exception->type);
    ARRAY_EACH (frame, exception->traceback.frames)
        *ARRAY_ADD(stack->frames) = *frame;
    stack->ended = 1 + exception->traceback.frames.count;
}

#define UNPLACED UINT64_MAX

static bool is_kept(const struct trace *trace, uint64_t level) {
    return level < trace->depth && (level < TRACE_HALF || level + TRACE_HALF >= trace->depth);
}

// The next level outwards that the trace has kept, or its depth.
static uint64_t next_kept(const struct trace *trace, uint64_t level) {
    level++;
    return level >= trace->depth || is_kept(trace, level) ? level : trace->depth - TRACE_HALF;
}

static bool holds(const struct trace *trace, uint64_t level, uint64_t address) {
    return is_kept(trace, level + 1) && address >= trace->sps[trace_index(level)] &&
           address < trace->sps[trace_index(level + 1)];
}

static void place_by_marks(const struct trace *trace, const struct python_stack *stack,
                           uint64_t *levels) {
    uint64_t last = 0;
    for (size_t i = 0; i < stack->frames.count; i++)
        for (uint64_t level = last; level < trace->depth && levels[i] == UNPLACED;
             level = next_kept(trace, level))
            if (holds(trace, level, stack->frames.items[i].mark))
                levels[i] = last = level;
}

static bool runs_bytecode(struct address_space *space, const struct trace *trace, uint64_t level) {
    struct pc_info *pc = address_space_pc(space, trace_address(trace, level));
    const char *function = pc ? pc_function(pc) : NULL;
    return function && text_starts(function, "_PyEval_EvalFrameDefault");
}

// The innermost call may not have its frame yet, so counting starts at the outer end if it can.
static void place_by_counting(struct address_space *space, const struct trace *trace,
                              const struct python_stack *stack, uint64_t *levels) {
    bool has_outer_end = trace->complete && !stack->is_cut;
    size_t inner = 0, outer = stack->frames.count - stack->ended;
    uint64_t boundary = trace->depth;
    for (; has_outer_end && outer && boundary && is_kept(trace, boundary - 1); boundary--)
        if (runs_bytecode(space, trace, boundary - 1))
            levels[--outer] = boundary - 1;
    for (uint64_t level = 0; inner < outer && level < MIN(boundary, TRACE_HALF); level++)
        if (runs_bytecode(space, trace, level))
            levels[inner++] = level;
}

// The innermost of the interpreter's frames before it first calls other code. The depth of the
// trace if there is none.
static uint64_t interpreter_entry(struct address_space *space, const struct trace *trace) {
    uint64_t found = trace->depth;
    for (uint64_t level = trace->depth; level > 0 && is_kept(trace, level - 1); level--) {
        struct pc_info *pc = address_space_pc(space, trace_address(trace, level - 1));
        enum frame_kind kind = pc ? frame_kind(pc_frames(pc)->items) : KIND_MARKER;
        if (kind == KIND_INTERPRETER)
            found = level - 1;
        else if (found < trace->depth && kind != KIND_SYSTEM && kind != KIND_STARTUP)
            break;
    }
    return found;
}

// A frame that has no place is still shown: next to its callee, or else to its caller.
static void place_the_rest(struct address_space *space, const struct trace *trace, size_t count,
                           uint64_t *levels) {
    for (size_t i = 1; i < count; i++)
        if (levels[i] == UNPLACED)
            levels[i] = levels[i - 1];
    for (size_t i = count; i-- > 0;)
        if (levels[i] == UNPLACED)
            levels[i] = i + 1 < count ? levels[i + 1] : interpreter_entry(space, trace);
}

uint64_t *python_frame_levels(struct address_space *space, const struct trace *trace,
                              const struct python_stack *stack) {
    uint64_t *levels = NEW(uint64_t, stack->frames.count);
    for (size_t i = 0; i < stack->frames.count; i++)
        levels[i] = UNPLACED;
    if (space->python.layout && space->python.layout->marks == MARK_NONE)
        place_by_counting(space, trace, stack, levels);
    else
        place_by_marks(trace, stack, levels);
    place_the_rest(space, trace, stack->frames.count, levels);
    for (size_t i = stack->frames.count - stack->ended; i < stack->frames.count; i++)
        levels[i] = MAX(levels[i], interpreter_entry(space, trace));
    return levels;
}

struct frame python_report_frame(const struct python_frame *frame) {
    bool is_marker = !frame->file && !frame->code;
    return (struct frame){.function = frame->function,
                          .file = frame->file,
                          .line = frame->position.line,
                          .callee = frame->callee,
                          .language = is_marker ? LANGUAGE_NATIVE : LANGUAGE_PYTHON};
}
