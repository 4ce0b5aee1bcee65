/* Opening GLFW, and a window. */
#include "graphics.h"

#include <dlfcn.h>

#define INSTEAD "; --frames N writes PNG files instead"

struct glfw_functions glfw;
struct gl_functions gl;

static bool load_glfw(void) {
    void *library = dlopen("libglfw.so.3", RTLD_NOW);
    bool found = library;
#define FIND(name) found = found && (glfw.name = (__typeof__(glfw.name))dlsym(library, "glfw" #name));
    GLFW_FUNCTIONS(FIND)
#undef FIND
    if (!found) fault("a window needs GLFW 3.3 or later (the package libglfw3): %s" INSTEAD, dlerror());
    return found;
}

GLFWwindow *open_window(int width, int height, const char *title) {
    if (!load_glfw()) return NULL;
    GLFWwindow *window = glfw.Init() ? glfw.CreateWindow(width, height, title, NULL, NULL) : NULL;
    if (!window) {
        const char *reason = NULL;
        glfw.GetError(&reason);
        fault("cannot open a window: %s" INSTEAD, reason ? reason : "there is no display");
        glfw.Terminate();
        return NULL;
    }
    glfw.MakeContextCurrent(window);
    glfw.SwapInterval(1);
#define FIND(name) gl.name = (__typeof__(gl.name))glfw.GetProcAddress("gl" #name);
    GL_FUNCTIONS(FIND)
#undef FIND
    return window;
}
