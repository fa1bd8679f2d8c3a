#include "signal-handler/run/path_option.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/launch.h"
#include "common/memory.h"

#define PATH_VARIABLE "OMPI_exec_path"
// The lower ranks were forked before this one, so their notes are at most moments away.
#define NOTE_PATIENCE (5 * SECOND)
#define NOTE_INTERVAL MILLISECOND
enum { NOTE_LIMIT = 1 << 20 };

static uint64_t number_in(const char *variable) {
    uint64_t number;
    return text_number(getenv(variable), RANK_LIMIT, &number) ? number : 0;
}

static uint64_t local_rank(void) {
    return number_in("OMPI_COMM_WORLD_LOCAL_RANK");
}

// NULL unless this is an MPMD job of Open MPI 4, with a directory that can take the notes.
static char *note_of(uint64_t rank) {
    const char *directory = getenv("OMPI_MCA_orte_jobfam_session_dir");
    const char *job = getenv("OMPI_MCA_ess_base_jobid");
    if (number_in("OMPI_NUM_APP_CTX") < 2 || !directory || !job || access(directory, W_OK) != 0)
        return NULL;
    return text_format("%s/atp-path.%s.%u", directory, job, (unsigned)rank);
}

void path_option_share(void) {
    AUTO_FREE char *note = note_of(local_rank());
    const char *list = getenv(PATH_VARIABLE);
    if (note)
        file_publish(note, list ? list : "", list ? strlen(list) : 0, FILE_REPLACE, NULL);
}

static char *await_note(uint64_t rank, nanos deadline) {
    AUTO_FREE char *note = note_of(rank);
    struct buffer list = {0};
    while (note && !file_read(note, NOTE_LIMIT, &list, NULL) && clock_now() < deadline)
        clock_pause(NOTE_INTERVAL);
    return buffer_take(&list);
}

char *path_option_in_effect(void) {
    const char *own = getenv(PATH_VARIABLE);
    if (own)
        return text_copy(own);
    if (number_in("OMPI_MCA_orte_app_num") == 0)
        return NULL;
    nanos deadline = clock_now() + NOTE_PATIENCE;
    for (uint64_t rank = local_rank(); rank > 0; rank--) {
        AUTO_FREE char *list = await_note(rank - 1, deadline);
        if (*list)
            return TAKE(list);
    }
    return NULL;
}
