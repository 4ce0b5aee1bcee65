/* GLFW and OpenGL 1.1, looked up when a window is first wanted. */
#ifndef GK_CLI_GRAPHICS_H
#define GK_CLI_GRAPHICS_H

#include "report.h"

#include <GLFW/glfw3.h>

/* clang-format off */
#define GLFW_FUNCTIONS(X) \
    X(CreateWindow) X(GetCursorPos) X(GetError) X(GetFramebufferSize) X(GetProcAddress) X(GetWindowSize) \
    X(GetWindowUserPointer) X(Init) X(MakeContextCurrent) X(PollEvents) X(SetCursorPosCallback) X(SetKeyCallback) \
    X(SetMouseButtonCallback) X(SetWindowShouldClose) X(SetWindowTitle) X(SetWindowUserPointer) X(SwapBuffers) \
    X(SwapInterval) X(Terminate) X(WaitEventsTimeout) X(WindowShouldClose)
#define GL_FUNCTIONS(X) \
    X(Begin) X(Clear) X(ClearColor) X(Color3ub) X(Disable) X(Enable) X(End) X(GetIntegerv) X(LoadIdentity) X(Ortho) \
    X(PixelStorei) X(Rectd) X(TexCoord2d) X(TexImage2D) X(TexParameteri) X(Vertex2d) X(Viewport)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name. */
#define GLFW_MEMBER(name) __typeof__(glfw##name) *name;
#define GL_MEMBER(name) __typeof__(gl##name) *name;
/* NOLINTEND(bugprone-macro-parentheses) */

extern struct glfw_functions { GLFW_FUNCTIONS(GLFW_MEMBER) } glfw;

extern struct gl_functions { GL_FUNCTIONS(GL_MEMBER) } gl;

/* Gives a window whose context is current, to be closed by glfw.Terminate; or NULL, having said why. */
GLFWwindow *open_window(int width, int height, const char *title);

#endif
