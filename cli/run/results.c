/* From -o to files. */
#include "results.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

static size_t only_writable(const job *j) {
    size_t index = j->count, writable = 0;
    for (size_t i = 0; i < j->count; i++)
        if (gk_entry_parameter(j->entry, i).is_writable && ++writable) index = i;
    return writable == 1 ? index : j->count;
}

exit_status find_result(const job *j, const char *request, size_t usual, result *r) {
    size_t length = strcspn(request, "=");
    bool has_name = request[length] && strcspn(request, "/") > length;
    *r = has_name ? (result){parameter_named(j, request, length), request + length + 1}
                  : (result){usual < j->count ? usual : only_writable(j), request};
    if (r->index == j->count)
        return misuse("-o takes name=FILE, where the name is an array of %s; '%s' is not that", gk_entry_name(j->entry),
                      request);
    if (!j->buffers[r->index]) return misuse("'%.*s' is no array, so it cannot be saved", (int)length, request);
    array form = form_of(j, r->index);
    return check_format(r->path, &form);
}

exit_status plan_results(const job *j, words requests, result results[]) {
    exit_status status = SUCCESS;
    for (size_t i = 0; i < requests.count && status == SUCCESS; i++) {
        if ((status = find_result(j, requests.items[i], j->count, &results[i])) == SUCCESS)
            status = try_output(results[i].path);
        for (size_t earlier = 0; earlier < i && status == SUCCESS; earlier++)
            if (strcmp(results[earlier].path, results[i].path) == 0)
                status = misuse("-o names %s twice", results[i].path);
    }
    return status;
}

static exit_status save(const job *j, result r, output *out) {
    array a = {0};
    exit_status status = fetch_array(j, r.index, &a);
    if (status == SUCCESS && (status = open_output(out, r.path)) == SUCCESS) {
        begin_progress("writing", r.path, out->file);
        status = write_array(r.path, out->file, &a, j->shading);
        end_progress();
        status = close_output(out, status);
    }
    free(a.data);
    return status;
}

exit_status save_results(const job *j, size_t count, const result results[]) {
    output *outputs = allocate(count, sizeof *outputs);
    exit_status status = SUCCESS;
    for (size_t i = 0; i < count && status == SUCCESS; i++) status = save(j, results[i], &outputs[i]);
    status = finish_outputs(outputs, count, status);
    free(outputs);
    return status;
}
