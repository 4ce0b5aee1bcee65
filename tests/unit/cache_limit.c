/* The kernel cache stays under its limit, and removes nothing but its own oldest entries. */
#include "support/system.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

static char folder[] = "/tmp/gk-trim-XXXXXX";

static const char *path_of(const char *name) {
    static char path[GKI_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void put(const char *name, time_t age) {
    static const char BYTES[1000];
    assert_true(gki_replace_file(path_of(name), "", 0, BYTES, sizeof BYTES));
    assert_int_equal(utime(path_of(name), &(struct utimbuf){1000000 - age, 1000000 - age}), 0);
}

/* Says whether the file was there. */
static bool take(const char *name) { return unlink(path_of(name)) == 0; }

static void the_oldest_entries_go_and_other_files_stay(void **state) {
    (void)state;
    assert_non_null(mkdtemp(folder));
    put("notes.txt", 900);
    put("a.gkbin.Xk29fa", 400);
    put("b.gkbin", 300);
    put("c.gkbin", 200);
    put("d.gkbin", 100);
    gki_trim_folder(folder, ".gkbin", 4000);
    assert_int_equal(access(path_of("a.gkbin.Xk29fa"), F_OK), 0);
    gki_touch_file(path_of("b.gkbin"));
    gki_trim_folder(folder, ".gkbin", 2000);
    assert_false(take("a.gkbin.Xk29fa"));
    assert_false(take("c.gkbin"));
    assert_true(take("b.gkbin"));
    assert_true(take("d.gkbin"));
    assert_true(take("notes.txt"));
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_oldest_entries_go_and_other_files_stay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
