/* A raw volume of bytes goes into a 3-D texture, and a kernel renders it into a pixel buffer. OpenGL takes that into a
 * texture of its own, whose pixels are checked against rays cast in C.
 *
 *     gkc run volume.gk phantom d=40 h=48 w=56 -o density=phantom.raw
 *     example_volume phantom.raw 40 48 56 [picture.ppm]
 */
#include "example.h"
#include "headless.h"

enum { SIDE = 256, SAMPLES = 128, FRAMES = 2, CHECK_EVERY = 5 };

static int64_t extents[3];
static unsigned char *voxels, picture[SIDE][SIDE][3];

static void read_volume(const char *path) {
    size_t bytes = (size_t)extents[0] * (size_t)extents[1] * (size_t)extents[2];
    FILE *file = fopen(path, "rb");
    if (!file || !(voxels = malloc(bytes)) || fread(voxels, 1, bytes, file) != bytes || getc(file) != EOF) {
        fprintf(stderr, "%s cannot be read as %zu bytes\n", path, bytes);
        exit(EXIT_FAILURE);
    }
    fclose(file);
}

/* A blend of the eight voxels around a place in the cube, from 0 to 1. */
static double matter_at(const double place[3]) {
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        int64_t index = 0;
        for (int axis = 0; axis < 3; axis++) {
            double at = (place[axis] + 1) * (double)extents[axis] / 2 - 0.5, near = floor(at) + (corner >> axis & 1);
            weight *= near >= 0 && near < (double)extents[axis] ? 1 - fabs(at - near) : 0;
            index = index * extents[axis] + (int64_t)near;
        }
        if (weight > 0) sum += weight * voxels[index];
    }
    return sum / 255;
}

static double error_in_ray(int y, int x, double angle) {
    double u = 3 * (x + 0.5) / SIDE - 1.5, v = 3 * (y + 0.5) / SIDE - 1.5, c = cos(angle), s = sin(angle);
    double clear = 1, light[3] = {0}, error = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double t = 3 * (i + 0.5) / SAMPLES - 1.5, matter = matter_at((double[]){c * t - s * u, v, c * u + s * t});
        double opacity = matter * 8 / SAMPLES, colour[3] = {matter, 0.5, 1 - matter};
        for (int k = 0; k < 3; k++) light[k] += clear * opacity * colour[k];
        clear *= 1 - opacity;
    }
    for (int k = 0; k < 3; k++) error = worse(error, picture[y][x][k] - 255 * light[k]);
    return error;
}

static void save_picture(const char *path) {
    FILE *file = fopen(path, "wb");
    CHECK(!file || fprintf(file, "P6 %d %d 255\n", SIDE, SIDE) < 0 || !fwrite(picture, sizeof picture, 1, file) ||
          fclose(file));
}

int main(int argc, char **argv) {
    if (argc < 5) return fputs("usage: example_volume FILE.raw DEPTH HEIGHT WIDTH [PICTURE.ppm]\n", stderr), 2;
    if (!open_headless(1, 1)) skip("EGL gives no OpenGL 3.3 context");
    start(gk_gl_device_open(NULL), "volume.gk");
    for (int axis = 0; axis < 3; axis++) extents[axis] = strtol(argv[2 + axis], NULL, 10);
    read_volume(argv[1]);
    gk_texture *density = gk_texture_new(device, GK_UCHAR, GK_SHAPE(extents[0], extents[1], extents[2]), voxels);

    GLuint name = 0, image = 0;
    glGenTextures(1, &image);
    glBindTexture(GL_TEXTURE_2D, image);
    glGenBuffers(1, &name);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, name);
    glBufferData(GL_PIXEL_UNPACK_BUFFER, sizeof(GLubyte[SIDE][SIDE][4]), NULL, GL_STREAM_DRAW);
    gk_gl_buffer *pixels = gk_gl_buffer_new(device, name, GK_VECTOR(GK_UCHAR, 4), GK_SHAPE(SIDE, SIDE));

    double error = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        double angle = 0.7 * frame;
        CHECK(GK_CALL(entry("render"), density, angle, gk_gl_acquire(pixels, GK_GL_REPLACE)));
        CHECK(gk_gl_release(pixels));
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
        glGetTexImage(GL_TEXTURE_2D, 0, GL_RGB, GL_UNSIGNED_BYTE, picture);
        for (int y = 0; y < SIDE; y += CHECK_EVERY)
            for (int x = 0; x < SIDE; x += CHECK_EVERY) error = worse(error, error_in_ray(y, x, angle));
    }
    say_how_it_is_shared(device, pixels);
    expect_within("views of the volume, largest error in levels of 255", error, 1.5);
    if (argc > 5) save_picture(argv[5]);

    free(voxels), gk_texture_free(density), gk_gl_buffer_free(pixels);
    return finish();
}
