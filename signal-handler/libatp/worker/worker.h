// Workers: ranks that communicate without MPI, as those of torch.distributed do. Nothing marks
// where they start and stop communicating. So a worker is at work until it exits, and it has failed
// if its status is not 0, as its launcher sees it too.
#pragma once

#include <link.h>
#include <stdbool.h>

// Whether a launcher of workers is above this process, with no rank of that job in between.
bool worker_is_under_launcher(void);
// Whether that launcher has started this very process.
bool worker_is_child_of_launcher(void);

// For a rank at its start. Python under such a launcher is a worker from then on. Another program
// may be a wrapper that ends unseen.
void worker_start_rank(void);

// A load_handler, which only takes note.
void worker_notice_modules(const struct link_map *first, const struct link_map *recent);
// Call it after modules have been loaded. If PyTorch is among them, and this is the program of one
// of a job's tasks, makes it a worker and returns true. The caller then joins the agent.
bool worker_follow_modules(void);

// Whether the rank is a worker, and MPI has not taken over its life cycle. Async-signal-safe.
bool worker_is_at_work(void);
