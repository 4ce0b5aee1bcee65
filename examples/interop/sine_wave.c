/* An animated sine wave: at each frame a kernel rewrites a 512 x 512 vertex buffer, and OpenGL draws it. Seen from
 * above, each vertex covers one pixel and its height is that pixel's brightness, so every frame can be checked. */
#include "example.h"
#include "headless.h"

enum { SIDE = 512, FRAMES = 4 };

static void add_shader(GLuint program, GLenum kind, const char *source) {
    GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

/* Returns an empty vertex buffer, with all else ready to draw it. */
static GLuint set_up_drawing(void) {
    GLuint program = glCreateProgram(), layout = 0, vertices = 0;
    add_shader(program, GL_VERTEX_SHADER,
               "#version 330\n layout(location = 0) in vec4 place; out float height;"
               "void main() { gl_Position = place; height = place.z; }");
    add_shader(program, GL_FRAGMENT_SHADER,
               "#version 330\n in float height; out vec4 colour; void main() { colour = vec4(height + 0.5); }");
    glLinkProgram(program);
    glUseProgram(program);
    glGenVertexArrays(1, &layout);
    glBindVertexArray(layout);
    glGenBuffers(1, &vertices);
    glBindBuffer(GL_ARRAY_BUFFER, vertices);
    glBufferData(GL_ARRAY_BUFFER, sizeof(float[SIDE][SIDE][4]), NULL, GL_DYNAMIC_DRAW);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    CHECK(glGetError());
    return vertices;
}

static double error_in_frame(double time) {
    static unsigned char pixels[SIDE][SIDE];
    double error = 0;
    glReadPixels(0, 0, SIDE, SIDE, GL_RED, GL_UNSIGNED_BYTE, pixels);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            double u = (2 * x + 1.0) / SIDE - 1, v = (2 * y + 1.0) / SIDE - 1;
            error = worse(error, pixels[y][x] - 255 * (0.5 + 0.5 * sin(4 * u + time) * cos(4 * v + time)));
        }
    return error;
}

int main(void) {
    if (!open_headless(SIDE, SIDE)) skip("EGL gives no OpenGL 3.3 context");
    start(gk_gl_device_open(NULL), "sine_wave.gk");
    gk_gl_buffer *vertices = gk_gl_buffer_new(device, set_up_drawing(), GK_VECTOR(GK_FLOAT, 4), GK_SHAPE(SIDE, SIDE));

    double error = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        double time = 0.3 * frame;
        CHECK(GK_CALL(entry("wave"), gk_gl_acquire(vertices, GK_GL_REPLACE), time));
        CHECK(gk_gl_release(vertices));
        glClear(GL_COLOR_BUFFER_BIT);
        glDrawArrays(GL_POINTS, 0, SIDE * SIDE);
        error = worse(error, error_in_frame(time));
    }

    say_how_it_is_shared(device, vertices);
    expect_within("frames of the wave, largest error in grey levels", error, 1);

    gk_gl_buffer_free(vertices);
    return finish();
}
