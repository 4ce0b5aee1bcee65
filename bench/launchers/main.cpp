// launchers BENCH_FOLDER [WORKLOAD...]: runs each row of a table through gk_call, the typed function and the
// launcher, on the same memory and the same queue. It checks that the results agree, and prints the time for a call.
#include "workloads.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <gk/gk.h>
#include <gk/interop.h>
#include <map>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#ifdef ON_CUDA
#define DEVICE "cuda"
#define RELEASE(function) function()
using queue_type = cudaStream_t;
#else
#define DEVICE "opencl"
#define RELEASE(function) function(queue)
using queue_type = cl_command_queue;
#endif

static gk_device *device;
static gk_module *data;
static queue_type queue;
static bool all_agree = true;

static void must(bool holds, const std::string &what) {
    if (holds) return;
    std::fprintf(stderr, "cannot %s: %s\n", what.c_str(), gk_error());
    std::exit(1);
}

static gk_module *load(const std::string &path) {
    gk_context *cx = gk_context_new();
    gk_set_profile(cx, PROFILE);
    gk_module *module = gk_module_load(device, gk_parse_file(cx, path.c_str()));
    gk_context_free(cx);
    must(module, "load " + path);
    return module;
}

static void call_data(const char *name, std::vector<gk_argument> arguments) {
    must(gk_call(gk_module_entry(data, name), arguments.size(), arguments.data()) == GK_OK, name);
}

struct alignas(16) lanes : std::array<float, 4> {};

// The arguments of one call: the parameters, and after them the sizes.
struct job {
    gk_entry *entry;
    std::map<std::string, std::string> given;
    std::vector<gk_argument> arguments;
    std::map<size_t, gk_buffer *> arrays;
    std::map<size_t, lanes> vectors;
    size_t count;

    job(gk_entry *entry, const std::string &text)
        : entry(entry), arguments(gk_entry_parameter_count(entry)), count(arguments.size()) {
        std::vector<std::string> names;
        std::istringstream words(text);
        for (std::string word; words >> word;) {
            names.push_back(word.substr(0, word.find('=')));
            given[names.back()] = word.substr(word.find('=') + 1);
        }
        for (size_t i = 0; i < count; i++) {
            gk_parameter_info parameter = gk_entry_parameter(entry, i);
            names.erase(std::remove(names.begin(), names.end(), parameter.name), names.end());
            if (!parameter.rank) arguments[i] = value(i, parameter.type, given.at(parameter.name));
        }
        std::vector<gk_size> sizes;
        for (const std::string &name : names) {
            sizes.push_back({name.c_str(), std::stoll(given[name])});
            arguments.push_back(gk_real_argument((double)sizes.back().value));
        }
        must(gk_entry_infer_shapes(entry, arguments.data(), sizes.size(), sizes.data()) == GK_OK, "find the shapes");
        for (size_t i = 0; i < count; i++)
            if (arguments[i].kind == GK_NO_ARGUMENT) add_array(i);
    }
    job(const job &) = delete;
    ~job() {
        for (auto [index, buffer] : arrays) gk_buffer_free(buffer);
    }

    gk_argument value(size_t index, gk_type type, const std::string &text) {
        if (GK_TYPE_LANES(type) == 1) return gk_real_argument(std::stod(text));
        std::istringstream parts(text);
        for (float &lane : vectors[index]) (parts >> lane).ignore();
        return gk_value_argument(vectors[index].data(), gk_type_size(type));
    }

    void add_array(size_t index) {
        gk_type type = gk_entry_parameter(entry, index).type;
        gk_shape shape = arguments[index].shape;
        if (GK_TYPE_LANES(type) > 1) shape.extents[shape.rank++] = GK_TYPE_LANES(type);
        must((arrays[index] = gk_buffer_new(device, GK_TYPE_BASE(type), shape, nullptr)), "make an array");
        arguments[index] = gk_buffer_argument(arrays[index]);
    }

    void fill() {
        for (auto [index, buffer] : arrays) {
            const std::string &how = given[gk_entry_parameter(entry, index).name];
            double low = 0, high = 1, step = 0;
            if (how.find('*') != how.npos) step = std::stod(how), high = 0;
            if (how.find(':') != how.npos) low = std::stod(how), high = std::stod(how.substr(how.find(':') + 1));
            call_data("fill", {arguments[index], gk_real_argument(low), gk_real_argument(high), gk_real_argument(step),
                               gk_unsigned_argument(index + 1), gk_integer_argument(gk_buffer_type(buffer) < GK_HALF)});
        }
    }
};

template <typename T, typename = void> constexpr bool is_vector = false;
template <typename T> constexpr bool is_vector<T, std::void_t<decltype(T::x)>> = true;

template <typename T> static T convert(const gk_argument &argument) {
    if constexpr (std::is_arithmetic_v<T>)
        return (T)argument.as.real;
    else if constexpr (std::is_pointer_v<T>)
        return (T)gk_buffer_handle(argument.as.buffer, nullptr);
    else if constexpr (is_vector<T>)
        return *(const T *)argument.as.data;
    else
        return T{const_cast<gk_buffer *>(argument.as.buffer)};
}

// A call, with its arguments bound, that says whether it worked.
using way = std::function<bool()>;

template <typename Result, typename First, typename... Rest>
static way bound(Result (*function)(First, Rest...), First first, const job &j) {
    size_t next = 0;
    std::tuple<First, Rest...> values{first, convert<Rest>(j.arguments.at(next++))...};
    return [=] { return !std::apply(function, values); };
}

static double seconds_for_each(const way &call, int calls) {
    double start = gk_seconds();
    for (int i = 0; i < calls; i++) must(call(), "call");
    must(gk_device_wait(device) == GK_OK, "finish");
    return (gk_seconds() - start) / calls;
}

// The largest relative difference from what the first way leaves.
static double largest_gap(job &j, const std::vector<way> &ways) {
    std::map<size_t, gk_buffer *> expected;
    double largest = 0;
    for (const way &call : ways) {
        j.fill();
        seconds_for_each(call, 1);
        for (auto [index, buffer] : j.arrays) {
            double gap = 0;
            if (!gk_entry_parameter(j.entry, index).is_writable) continue;
            if (expected[index]) {
                call_data("largest_gap", {gk_buffer_argument(expected[index]), j.arguments[index],
                                          gk_host_argument(GK_DOUBLE, {1, {1}}, &gap)});
            } else {
                expected[index] = gk_buffer_new(device, gk_buffer_type(buffer), gk_buffer_shape(buffer), nullptr);
                must(gk_buffer_copy(expected[index], buffer) == GK_OK, "keep a result");
            }
            largest = std::max(largest, gap);
        }
    }
    for (auto [index, buffer] : expected) gk_buffer_free(buffer);
    return largest;
}

// The ways take turns. A turn is a run of calls that lasts about half a millisecond, and one wait.
static void compare(const std::string &label, job &j, const std::vector<way> &ways) {
    double gap = largest_gap(j, ways), once = seconds_for_each(ways[0], 1), end = gk_seconds() + 0.03;
    int calls = std::max(1, (int)(5e-4 / once));
    std::vector<double> best(ways.size(), 1e9);
    for (int round = 0; round < 3 || gk_seconds() < end; round++)
        for (size_t i = 0; i < ways.size(); i++) best[i] = std::min(best[i], seconds_for_each(ways[i], calls));
    std::printf("%-38s %10.2f", label.c_str(), 1e6 * best[0]);
    for (size_t i = 1; i < ways.size(); i++)
        std::printf(" %10.2f %+6.1f%%", 1e6 * best[i], 100 * (best[i] / best[0] - 1));
    std::printf("  %g\n", gap);
    std::fflush(stdout);
    // Floating additions across iterations come in any order.
    all_agree = all_agree && gap < 1e-3;
}

using way_maker = std::function<way(const job &)>;

static void compare_sizes(const std::string &folder, const std::string &row, way_maker typed, way_maker alone) {
    std::istringstream columns(row);
    std::string name, entry_name, common, own;
    std::getline(columns >> name >> entry_name, common, '|');
    gk_module *module = load(folder + "/" SOURCES "/" + name + ".gk");
    gk_entry *entry = gk_module_entry(module, entry_name.c_str());
    const char *only = std::getenv("SIZES");
    for (std::string size : {"small", "middle", "large"}) {
        if (!std::getline(columns, own, '|') || (only && std::string(only).find(size) == size.npos)) continue;
        job j(entry, common + own);
        compare(name + (name == entry_name ? "" : "." + entry_name) + ", " + size, j,
                {[&] { return gk_call(entry, j.count, j.arguments.data()) == GK_OK; }, typed(j), alone(j)});
    }
    gk_module_free(module);
}

static void run_row(const std::string &folder, const std::string &row) {
#define WORKLOAD(file, entry)                                                                                          \
    if (row.rfind(#file " " #entry " ", 0) == 0) {                                                                     \
        typed_##file##_module *module = typed_##file##_load(device);                                                   \
        compare_sizes(                                                                                                 \
            folder, row, [&](const job &j) { return bound(typed_##file##_##entry, module, j); },                       \
            [&](const job &j) { return bound(alone_##file##_##entry, queue, j); });                                    \
        typed_##file##_free(module);                                                                                   \
        RELEASE(alone_##file##_release);                                                                               \
    }
    WORKLOADS
}

int main(int count, char **arguments) {
    must(count >= 2, "find the workloads: name the bench folder");
    const std::string folder = arguments[1];
    const std::vector<std::string> chosen(arguments + 2, arguments + count);
    must((device = gk_device_open(DEVICE)), "open a device");
    queue = (queue_type)gk_stream_handle(gk_device_stream(device));
    data = load(folder + "/launchers/data.gk");
    std::printf("%s, %s\n%-38s %10s %18s %18s  difference\n", gk_device_describe(device)->name, DEVICE, "microseconds",
                "gk_call", "typed", "launcher");
    std::ifstream table(folder + "/launchers/" TABLE);
    for (std::string row; std::getline(table, row);) {
        std::string name = row.substr(0, row.find(' '));
        if (chosen.empty() || std::count(chosen.begin(), chosen.end(), name)) run_row(folder, row);
    }
    gk_module_free(data);
    gk_device_close(device);
    return !all_agree;
}
