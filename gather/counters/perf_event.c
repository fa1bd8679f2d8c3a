#include "gather/counters/perf_event.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/files.h"
#include "tree-merge/model/intern.h"

// Older headers lack these two. The flags are the 64 bits after `read_format`.
enum { CGROUP_SWITCHES = 11, INHERIT_THREAD_BIT = 35 };
enum { SPARE_DESCRIPTORS = 128 }; // for taking stacks

static struct perf_event_attr attributes_of(const struct event_code *code) {
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = code->type,
                                    .config = code->config,
                                    .config1 = code->config1,
                                    .config2 = code->config2,
                                    .exclude_user = code->excludes_user,
                                    .exclude_kernel = code->excludes_kernel,
                                    .exclude_hv = code->excludes_user || code->excludes_kernel,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING};
}

static int open_event(struct perf_event_attr attributes, pid_t tid) {
    int event = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    struct rlimit limit;
    if (event >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        (rlim_t)event + SPARE_DESCRIPTORS > limit.rlim_cur) {
        descriptor_release(&event);
        errno = EMFILE;
    }
    return event;
}

// Returns 0 or an errno.
static int try_event(const struct event_code *code) {
    AUTO_CLOSE int event = open_event(attributes_of(code), 0);
    return event < 0 ? errno : 0;
}

static bool is_refusal(int cause) {
    return cause == EACCES || cause == EPERM;
}

static bool happens_in_kernel(const struct event_code *code) {
    if (code->type != PERF_TYPE_SOFTWARE)
        return code->type == PERF_TYPE_TRACEPOINT;
    return code->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
           code->config == PERF_COUNT_SW_CPU_MIGRATIONS || code->config == CGROUP_SWITCHES;
}

static const char *explain_refusal(long highest_level) {
    char text[16] = "";
    file_peek("/proc/sys/kernel/perf_event_paranoid", text, sizeof text);
    long level = strtol(text, NULL, 10);
    if (level <= highest_level)
        return intern("perf_event_open is denied, as by a container's seccomp profile");
    return intern_format("kernel.perf_event_paranoid is %ld, and must be %ld or less", level,
                         highest_level);
}

const char *perf_event_reason(int cause) {
    if (is_refusal(cause))
        return intern("the kernel does not let ATP watch the rank");
    if (cause == ESRCH)
        return intern("the rank had ended");
    if (cause == EMFILE)
        return intern("too many threads and events for ulimit -n");
    return intern_format("perf_event_open has failed: %s", strerror(cause));
}

static const char *explain_absence(const struct event_code *code, int cause) {
    const struct event_code cycles = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES,
                                      .excludes_kernel = true};
    if (cause == ENOSYS)
        return intern("this kernel has no perf_event_open");
    if (cause != ENOENT && cause != EOPNOTSUPP && cause != ENODEV && cause != EINVAL)
        return perf_event_reason(cause);
    if (code->type != PERF_TYPE_SOFTWARE && code->type != PERF_TYPE_TRACEPOINT &&
        try_event(&cycles) == ENOENT)
        return intern("this machine has no hardware counters");
    return intern(cause == EINVAL ? "not supported for single processes on this machine"
                                  : "not supported by this machine");
}

const char *perf_event_probe(struct event_code *code) {
    if (happens_in_kernel(code) && code->excludes_kernel)
        return intern("happens only in the kernel, which :u leaves out");
    int cause = try_event(code);
    if (is_refusal(cause) && (happens_in_kernel(code) || code->excludes_user))
        return explain_refusal(1);
    if (is_refusal(cause)) {
        code->excludes_kernel = true;
        cause = try_event(code);
    }
    if (is_refusal(cause))
        return explain_refusal(2);
    return cause ? explain_absence(code, cause) : NULL;
}

// Before Linux 5.13 the processes that a thread starts are counted too.
int perf_event_open_counter(const struct event_code *code, pid_t tid) {
    struct perf_event_attr attributes = attributes_of(code);
    attributes.inherit = true;
    struct perf_event_attr only_threads = attributes;
    char *place = (char *)&only_threads + offsetof(struct perf_event_attr, read_format) + 8;
    uint64_t flags;
    memcpy(&flags, place, sizeof flags);
    flags |= UINT64_C(1) << INHERIT_THREAD_BIT;
    memcpy(place, &flags, sizeof flags);
    int event = open_event(only_threads, tid);
    return event < 0 && errno == EINVAL ? open_event(attributes, tid) : event;
}

int perf_event_open_watcher(pid_t tid) {
    struct perf_event_attr attributes = attributes_of(
        &(struct event_code){PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, .excludes_kernel = true});
    attributes.task = attributes.mmap = true;
    return open_event(attributes, tid);
}

// A sample's own address may be in the kernel. The first of the call chain in user mode never is.
int perf_event_open_sampler(const struct event_code *code, pid_t tid, uint64_t period, int watcher,
                            uint64_t *id) {
    struct perf_event_attr attributes = attributes_of(code);
    attributes.sample_period = period;
    attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_callchain_kernel = true;
    attributes.sample_max_stack = 1;
    int event = open_event(attributes, tid);
    if (event >= 0 && (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, watcher) != 0 ||
                       ioctl(event, PERF_EVENT_IOC_ID, id) != 0))
        descriptor_release(&event);
    return event;
}

// Primes, so that they do not beat with a loop. The kernel's own choice of periods by frequency
// lags behind bursts, and charges them to the code that follows.
uint64_t perf_event_first_period(const struct event_code *code) {
    static const struct {
        const char *names;
        uint64_t period;
    } periods[] = {
        {"task-clock cpu-clock", 4999999},
        {"cycles ref-cycles instructions", 10000019},
        {"page-faults minor-faults", 53},
    };
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        if (text_among(event_generic_name(code).text, periods[i].names))
            return periods[i].period;
    return code->type == PERF_TYPE_SOFTWARE || code->type == PERF_TYPE_TRACEPOINT ? 3 : 50021;
}

bool perf_event_set_period(int sampler, uint64_t period) {
    return ioctl(sampler, PERF_EVENT_IOC_PERIOD, &period) == 0;
}

struct event_reading perf_event_read(int descriptor) {
    struct event_reading reading;
    return read(descriptor, &reading, sizeof reading) == sizeof reading ? reading
                                                                        : (struct event_reading){0};
}

uint64_t event_reading_scaled(struct event_reading reading) {
    if (!reading.running || reading.running >= reading.enabled)
        return reading.value;
    unsigned __int128 scaled = (unsigned __int128)reading.value * reading.enabled / reading.running;
    return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}
