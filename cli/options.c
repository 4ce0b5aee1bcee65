/* Reading the command line. */
#include "command.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char HELP[] =
    "Usage: gkc FILE.gk -o OUT.cu|OUT.cl      compile; or --target cuda|opencl|gk, to print\n"
    "       gkc run FILE.gk [ENTRY] ARGS...   run, and print the writable arrays\n"
    "       gkc eval EXPRESSION ARGS...       work out an expression over arrays\n"
    "       gkc bench FILE.gk [ENTRY] ARGS... time a call and each of its kernels\n"
    "       gkc view FILE.gk [ENTRY] ARGS...  call it for each frame, and show an array in a window\n"
    "       gkc check FILE.gk...              report mistakes\n"
    "       gkc fmt [--check] FILE.gk...      tidy files in place, or say which need it\n"
    "       gkc ast FILE.gk [--json|--dot]    show the checked tree\n"
    "       gkc devices [--json]              list the devices\n"
    "\n"
    "An argument is name=value: a number, true or false, a list such as [[1,2],[3,4]], random, or a file:\n"
    ".npy, .csv, .tsv, .txt, .png, or raw .bin or .raw. In view, name=LOW:VALUE:HIGH sets a slider's range.\n"
    "Sizes can be given too. A writable array that is not given starts as zeros.\n"
    "\n"
    "  -o FILE, -o name=FILE    write the output, or save one array; repeatable\n"
    "  --colormap NAME          save numbers as colours: gray, viridis, inferno, magma, coolwarm\n"
    "  --range LOW:HIGH         the numbers at the map's ends; or of no colour and full colour\n"
    "  --decimal point|comma    the decimal mark of tables that leave it in doubt\n"
    "  --show NAME              the array that view shows\n"
    "  --frames N               with view, write N numbered PNGs instead of opening a window\n"
    "  -D NAME=VALUE            override a constant or a type\n"
    "  -I FOLDER                look for imports there too\n"
    "  --retype FROM=TO         change element types: int=float, or in,out=float\n"
    "  --rewrite 'FROM => TO'   apply a rule, such as 'pow($x, 2) => $x * $x'; repeatable\n"
    "  --lowered                with --target gk, show the kernels and the host plan\n"
    "  --device ID              cuda, opencl, cuda:1 (or GK_DEVICE)\n"
    "  --profile NAME           the schedules to use: cpu, gpu, nvidia (or GK_PROFILE)\n"
    "  -O0                      the plain lowering: no fusion and no special schedule\n"
    "  --exact                  never fuse a multiply and an add\n"
    "  --fast-math              allow approximations\n"
    "  --debug                  report integer overflow and division by zero; implies -O0\n"
    "  --unchecked              run without guards on indices\n"
    "  --checked                keep the guards in emitted source\n"
    "  --host                   add launchers and a header that need nothing of gk's\n"
    "  --embed                  write C with the module in it, and a header of typed functions\n"
    "  --arch NUMBER            with --embed, add a cubin: 90, or 90-virtual for PTX; repeatable\n"
    "  --prefix NAME            start generated names with it, not with the output's name\n"
    "  --depfile FILE           write the files that were read, as a rule for Make\n"
    "  --line-directives        point debuggers and profilers at the .gk\n"
    "  --help, --version\n";

/* The library's own options are SWITCH plus their number. */
enum {
    TARGET = 256,
    RETYPE,
    REWRITE,
    CHECK,
    DOT,
    LOWERED,
    DEVICE,
    PROFILE,
    JSON,
    VERSION,
    HOST,
    EMBED,
    ARCH,
    PREFIX,
    DEPFILE,
    COLORMAP,
    RANGE,
    DECIMAL,
    SHOW,
    FRAMES,
    SWITCH
};

static const struct option LONG_OPTIONS[] = {
    {"target", required_argument, NULL, TARGET},
    {"retype", required_argument, NULL, RETYPE},
    {"rewrite", required_argument, NULL, REWRITE},
    {"check", no_argument, NULL, CHECK},
    {"dot", no_argument, NULL, DOT},
    {"lowered", no_argument, NULL, LOWERED},
    {"device", required_argument, NULL, DEVICE},
    {"profile", required_argument, NULL, PROFILE},
    {"json", no_argument, NULL, JSON},
    {"exact", no_argument, NULL, SWITCH + GK_EXACT},
    {"fast-math", no_argument, NULL, SWITCH + GK_FAST_MATH},
    {"unchecked", no_argument, NULL, SWITCH + GK_UNCHECKED},
    {"checked", no_argument, NULL, SWITCH + GK_CHECKED},
    {"line-directives", no_argument, NULL, SWITCH + GK_LINE_DIRECTIVES},
    {"host", no_argument, NULL, HOST},
    {"embed", no_argument, NULL, EMBED},
    {"arch", required_argument, NULL, ARCH},
    {"prefix", required_argument, NULL, PREFIX},
    {"depfile", required_argument, NULL, DEPFILE},
    {"colormap", required_argument, NULL, COLORMAP},
    {"range", required_argument, NULL, RANGE},
    {"decimal", required_argument, NULL, DECIMAL},
    {"show", required_argument, NULL, SHOW},
    {"frames", required_argument, NULL, FRAMES},
    {"debug", no_argument, NULL, SWITCH + GK_DEBUG},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

static exit_status define(const options *o, const char *text) {
    size_t length = strcspn(text, "=");
    if (!length || !text[length] || !text[length + 1]) return misuse("-D takes NAME=VALUE, not '%s'", text);
    char *name = memcpy(allocate(length + 1, 1), text, length);
    gk_status status = gk_define(o->cx, name, text + length + 1);
    free(name);
    return status == GK_OK ? SUCCESS : library_fault();
}

static exit_status take(options *o, int option, const char *value) {
    switch (option) {
    case 1: o->operands.items[o->operands.count++] = value; return SUCCESS;
    case 'o': o->outputs.items[o->outputs.count++] = value; return SUCCESS;
    case 'D': return define(o, value);
    case 'I': return gk_add_import_folder(o->cx, value) == GK_OK ? SUCCESS : library_fault();
    case 'O':
        if (value[0] < '0' || value[0] > '3' || value[1])
            return misuse("-O%s is no level; -O0 gives the plain lowering", value);
        gk_set_option(o->cx, GK_PLAIN, value[0] == '0');
        return SUCCESS;
    case RETYPE:
        o->retypes.items[o->retypes.count++] = value;
        return strchr(value, '=') ? SUCCESS : misuse("--retype takes FROM=TO, as in int=float");
    case REWRITE:
        o->rewrites.items[o->rewrites.count++] = value;
        return strstr(value, "=>") ? SUCCESS : misuse("--rewrite takes 'FROM => TO', as in 'pow($x, 2) => $x * $x'");
    case CHECK: o->check = true; return SUCCESS;
    case DOT: o->dot = true; return SUCCESS;
    case PROFILE:
        if (strcmp(value, "cpu") != 0 && strcmp(value, "gpu") != 0 && strcmp(value, "nvidia") != 0)
            return misuse("--profile takes cpu, gpu or nvidia, not '%s'", value);
        return gk_set_profile(o->cx, value) == GK_OK ? SUCCESS : library_fault();
    case TARGET: o->target = value; return SUCCESS;
    case DEVICE: o->device = value; return SUCCESS;
    case LOWERED: o->lowered = true; return SUCCESS;
    case HOST: o->host = true; return SUCCESS;
    case EMBED: o->embed = true; return SUCCESS;
    case ARCH: o->architectures.items[o->architectures.count++] = value; return SUCCESS;
    case PREFIX: o->prefix = value; return SUCCESS;
    case DEPFILE: o->depfile = value; return SUCCESS;
    case COLORMAP: o->colormap = value; return SUCCESS;
    case RANGE: o->range = value; return SUCCESS;
    case DECIMAL:
        o->decimal = (char)(strcmp(value, "point") == 0 ? '.' : strcmp(value, "comma") == 0 ? ',' : 0);
        return o->decimal ? SUCCESS : misuse("--decimal takes point or comma, not '%s'", value);
    case SHOW: o->show = value; return SUCCESS;
    case FRAMES:
        o->frames = value[strspn(value, "0123456789")] ? 0 : strtol(value, NULL, 10);
        return o->frames ? SUCCESS : misuse("--frames takes a count of 1 or more, not '%s'", value);
    case JSON: o->json = true; return SUCCESS;
    default: gk_set_option(o->cx, (gk_option)(option - SWITCH), true); return SUCCESS;
    }
}

exit_status read_options(int count, char **arguments, options *o, bool *done) {
    bool switches[GK_OPTION_COUNT] = {0};
    *o = (options){.argument_count = count, .arguments = arguments};
    optind = 0;
    if (!(o->cx = gk_context_new())) return library_fault();
    o->operands.items = allocate((size_t)count, sizeof(char *));
    o->outputs.items = allocate((size_t)count, sizeof(char *));
    o->architectures.items = allocate((size_t)count, sizeof(char *));
    o->rewrites.items = allocate((size_t)count, sizeof(char *));
    o->retypes.items = allocate((size_t)count, sizeof(char *));
    for (int option = 0; (option = getopt_long(count, arguments, "-:o:D:I:O:h", LONG_OPTIONS, NULL)) != -1;) {
        if (option == ':') return misuse("%s needs a value", arguments[optind - 1]);
        if (option == '?' && optopt > 0 && optopt < TARGET)
            return misuse("there is no option -%c; put '--' before an expression that starts with '-'", optopt);
        if (option == '?') return misuse("there is no option %s", arguments[optind - 1]);
        if (option == 'h' || option == VERSION) {
            fputs(option == 'h' ? HELP : "gkc " GK_VERSION "\n", stdout);
            *done = true;
            return SUCCESS;
        }
        if (option >= SWITCH) switches[option - SWITCH] = true;
        exit_status status = take(o, option, optarg);
        if (status != SUCCESS) return status;
    }
    while (optind < count) take(o, 1, arguments[optind++]);
    if (switches[GK_EXACT] && switches[GK_FAST_MATH]) return misuse("--exact and --fast-math contradict each other");
    if (switches[GK_CHECKED] && switches[GK_UNCHECKED])
        return misuse("--checked and --unchecked contradict each other");
    return SUCCESS;
}

void free_options(options *o) {
    gk_context_free(o->cx);
    free(o->operands.items);
    free(o->outputs.items);
    free(o->architectures.items);
    free(o->retypes.items);
    free(o->rewrites.items);
}
