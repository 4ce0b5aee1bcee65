/* Drawing the window, in its own coordinates: from the top left, and as the cursor is measured. */
#include "draw.h"

#include <math.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_easy_font.h>

enum { TEXT_SCALE = 2, LETTER_WIDTH = 12, LINE_HEIGHT = 22, ROW_HEIGHT = 26, MARGIN = 10 };
enum { NAME_LETTERS = 11, VALUE_LETTERS = 9, BOUND_LETTERS = 6, MAX_ERROR_LINES = 12 };
enum { LEAST_WIDTH = 720, LEAST_SIDE = 512, LARGEST_SIDE = 1024 };
enum { PANEL = 0x202428, TRACK = 0x50585f, FILL = 0x3d9be9, BRIGHT = 0xf0f0f0, DIM = 0x9aa3ab, ALARM = 0x7a1010 };

static const double TRACK_START = MARGIN + (NAME_LETTERS + VALUE_LETTERS + BOUND_LETTERS + 2) * LETTER_WIDTH;

static double track_end(extent window) {
    return fmax(window.width - MARGIN - (BOUND_LETTERS + 1) * LETTER_WIDTH, TRACK_START + 1);
}

static double panel_height(const scene *s) { return (double)(s->slider_count + 1) * ROW_HEIGHT; }

extent first_extent(const scene *s) {
    gk_shape shape = gk_buffer_shape(s->job.buffers[s->shown]);
    double height = (double)shape.extents[0], width = (double)shape.extents[1], side = fmax(width, height);
    double scale = side > LARGEST_SIDE ? LARGEST_SIDE / side : ceil(LEAST_SIDE / side);
    return (extent){(int)fmax(width * scale, LEAST_WIDTH), (int)(ceil(height * scale) + panel_height(s))};
}

size_t slider_at(const scene *s, extent window, double y) {
    double row = floor((y - (window.height - panel_height(s))) / ROW_HEIGHT) - 1;
    return row >= 0 && row < (double)s->slider_count ? (size_t)row : s->slider_count;
}

double place_on_track(extent window, double x) { return (x - TRACK_START) / (track_end(window) - TRACK_START); }

static void set_colour(uint32_t colour) { gl.Color3ub(colour >> 16 & 255, colour >> 8 & 255, colour & 255); }

static void draw_box(uint32_t colour, double left, double top, double right, double bottom) {
    set_colour(colour);
    gl.Rectd(left, top, right, bottom);
}

/* Letters are spaced evenly, so that a diagnostic's caret stays under its place. The font has only ASCII. */
static void draw_text(uint32_t colour, double x, double y, const char *text, size_t length) {
    struct {
        float x, y, z;
        unsigned char colour[4];
    } corners[256];
    set_colour(colour);
    for (const char *c = text; c < text + length && *c; c++) {
        unsigned char byte = (unsigned char)*c;
        if (byte >> 6 == 2) continue;
        char letter[2] = {(char)(byte < ' ' ? ' ' : byte > '~' ? '?' : byte)};
        double left = x + LETTER_WIDTH / 2.0 - stb_easy_font_width(letter);
        int count = stb_easy_font_print(0, 0, letter, NULL, corners, sizeof corners);
        for (int i = 0; i < 4 * count; i += 4)
            gl.Rectd(left + TEXT_SCALE * corners[i].x, y + TEXT_SCALE * corners[i].y,
                     left + TEXT_SCALE * corners[i + 2].x, y + TEXT_SCALE * corners[i + 2].y);
        x += LETTER_WIDTH;
    }
}

/* With as many digits as fit. */
static void draw_number(uint32_t colour, double x, double y, double value, int letters, bool to_the_right) {
    char text[NUMBER_TEXT_BYTES];
    for (int digits = 7; snprintf(text, sizeof text, "%.*g", digits, value) > letters && digits > 1;) digits--;
    draw_text(colour, x + (to_the_right ? letters - (int)strlen(text) : 0) * LETTER_WIDTH, y, text, sizeof text);
}

static void draw_slider(const slider *s, extent window, double top) {
    double value = slider_value(s), end = track_end(window), middle = top + ROW_HEIGHT / 2.0, y = top + 5;
    double knob = TRACK_START + (end - TRACK_START) * fmin(fmax((value - s->low) / (s->high - s->low), 0), 1);
    draw_text(BRIGHT, MARGIN, y, s->name, NAME_LETTERS);
    draw_number(BRIGHT, MARGIN + NAME_LETTERS * LETTER_WIDTH, y, value, VALUE_LETTERS, true);
    draw_number(DIM, TRACK_START - (BOUND_LETTERS + 1) * LETTER_WIDTH, y, s->low, BOUND_LETTERS, true);
    draw_number(DIM, end + LETTER_WIDTH, y, s->high, BOUND_LETTERS, false);
    draw_box(TRACK, TRACK_START, middle - 3, end, middle + 3);
    draw_box(FILL, TRACK_START, middle - 3, knob, middle + 3);
    draw_box(BRIGHT, knob - 4, middle - 9, knob + 4, middle + 9);
}

exit_status upload_picture(const array *picture) {
    static const GLenum FORMATS[] = {[2] = GL_LUMINANCE_ALPHA, GL_RGB, GL_RGBA};
    const int64_t *extents = picture->shape.extents;
    GLint largest = 0;
    gl.GetIntegerv(GL_MAX_TEXTURE_SIZE, &largest);
    if (extents[0] > largest || extents[1] > largest)
        return fault("this display shows pictures of at most %d pixels a side; --frames N has no such limit", largest);
    gl.PixelStorei(GL_UNPACK_ALIGNMENT, 1);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl.TexImage2D(GL_TEXTURE_2D, 0, GL_RGB, (GLsizei)extents[1], (GLsizei)extents[0], 0, FORMATS[extents[2]],
                  GL_UNSIGNED_BYTE, picture->data);
    return SUCCESS;
}

/* As large as fits, with its proportions kept. */
static void draw_picture(gk_shape shape, double room_across, double room_down) {
    double scale = fmax(fmin(room_across / (double)shape.extents[1], room_down / (double)shape.extents[0]), 0);
    double width = scale * (double)shape.extents[1], height = scale * (double)shape.extents[0];
    set_colour(0xffffff);
    gl.Enable(GL_TEXTURE_2D);
    gl.Begin(GL_QUADS);
    for (int corner = 0; corner < 4; corner++) {
        double across = corner == 1 || corner == 2, down = corner >= 2;
        gl.TexCoord2d(across, down);
        gl.Vertex2d(floor((room_across - width) / 2) + across * width, floor((room_down - height) / 2) + down * height);
    }
    gl.End();
    gl.Disable(GL_TEXTURE_2D);
}

/* How far in a line's caret is, if it has nothing before that; else 0. */
static size_t caret_in(const char *line) { return line[strspn(line, " \t")] == '^' ? strspn(line, " \t") : 0; }

/* Long lines are folded. A line of source and its caret are slid sideways instead, so that they stay together. */
static void draw_error(const char *text, extent window) {
    size_t most = (size_t)fmax((window.width - 2.0 * MARGIN) / LETTER_WIDTH, 1);
    for (int line = 0; *text && line < MAX_ERROR_LINES; line++) {
        size_t length = strcspn(text, "\n"), caret = caret_in(text);
        if (!caret && text[length]) caret = caret_in(text + length + 1);
        size_t skipped = caret > most / 2 && caret <= length ? caret - most / 2 : 0;
        if (!caret && length > most) length = most;
        double top = line * LINE_HEIGHT + MARGIN;
        draw_box(ALARM, 0, line ? top - MARGIN / 2.0 : 0, window.width, top + LINE_HEIGHT);
        draw_text(BRIGHT, MARGIN, top, text + skipped, length - skipped);
        text += length + (text[length] == '\n');
    }
}

void draw_window(const scene *s, extent window, const char *status, const char *error) {
    double top = window.height - panel_height(s);
    gl.ClearColor(0.07F, 0.07F, 0.08F, 1);
    gl.Clear(GL_COLOR_BUFFER_BIT);
    gl.LoadIdentity();
    gl.Ortho(0, window.width, window.height, 0, -1, 1);
    draw_picture(gk_buffer_shape(s->job.buffers[s->shown]), window.width, top);
    draw_box(PANEL, 0, top, window.width, window.height);
    draw_text(DIM, MARGIN, top + 5, status, strlen(status));
    for (size_t i = 0; i < s->slider_count; i++)
        draw_slider(&s->sliders[i], window, top + (double)(i + 1) * ROW_HEIGHT);
    draw_error(error, window);
}
