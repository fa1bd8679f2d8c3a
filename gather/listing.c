#include "gather/listing.h"

bool listing_publish(const struct job_dir *dir, const struct roster *roster) {
    return job_dir_create(dir) && job_dir_put(dir, LISTING_FILE, &(struct buffer){0}, FILE_REPLACE);
}
