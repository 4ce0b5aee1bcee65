/* An in-place real-to-complex transform. One buffer has two views: gk writes a signal into the real one, cuFFT turns it
 * into the complex one, gk filters that, and cuFFT turns it back. */
#include "example.h"

#include <cufft.h>

enum { N = 4096, BINS = N / 2 + 1, LOW = 5, HIGH = 700 };

int main(void) {
    start(gk_device_open("cuda"), "cufft.gk");
    cufftHandle forward = 0, backward = 0;
    CHECK(cufftPlan1d(&forward, N, CUFFT_R2C, 1));
    CHECK(cufftPlan1d(&backward, N, CUFFT_C2R, 1));
    CHECK(cufftSetStream(forward, stream()));
    CHECK(cufftSetStream(backward, stream()));

    /* The spectrum is the longer by two floats. */
    gk_buffer *spectrum = gk_buffer_new(device, GK_VECTOR(GK_FLOAT, 2), GK_SHAPE(BINS), NULL);
    gk_buffer *signal = gk_buffer_view(spectrum, GK_FLOAT, GK_SHAPE(N), 0);
    CHECK(GK_CALL(entry("chord"), signal, LOW, HIGH));
    CHECK(cufftExecR2C(forward, address(signal), address(spectrum)));

    /* A cosine of amplitude A gives A N / 2 in its bin, and a sine -i times that. */
    static cufftComplex bins[BINS];
    double error = 0;
    CHECK(gk_buffer_read(spectrum, bins, sizeof bins));
    for (int k = 0; k < BINS; k++)
        error = worse(error, hypot(2.0 * bins[k].x / N - (k == LOW), 2.0 * bins[k].y / N + 0.5 * (k == HIGH)));
    expect_within("spectrum of two tones, largest error", error, 1e-6);

    CHECK(GK_CALL(entry("low_pass"), spectrum, HIGH / 2));
    CHECK(cufftExecC2R(backward, address(spectrum), address(signal)));
    static float samples[N];
    CHECK(gk_buffer_read(signal, samples, sizeof samples));
    error = 0;
    for (int i = 0; i < N; i++) error = worse(error, samples[i] - cos(2 * M_PI * LOW * i / N));
    expect_within("the low tone after filtering, largest error", error, 1e-5);

    CHECK(cufftDestroy(forward));
    CHECK(cufftDestroy(backward));
    gk_buffer_free(signal), gk_buffer_free(spectrum);
    return finish();
}
