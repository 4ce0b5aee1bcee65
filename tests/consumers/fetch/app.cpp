// Two modules from one source, with structs and vectors, from C++.
#include "longer.gk.h"
#include "particles.gk.h"

#include <cstdio>

int main() {
    particles_particle near = {'a', {1, 2, 3, 4}, {0, 0, 3}};
    longer_particle far = {'b', {1, 2, 3, 4}, {0, 0, 3}};
    gk_device *device = gk_device_open(nullptr);
    particles_module *first = particles_load(device);
    longer_module *second = longer_load(device);
    particles_particle_1d a = particles_particle_1d_new(device, 1, &near);
    longer_particle_1d b = longer_particle_1d_new(device, 1, &far);
    if (particles_move(first, a, {0, 0, 0, 1}) || longer_move(second, b, {0, 1, 0, 0}) ||
        particles_particle_1d_read(a, &near) || longer_particle_1d_read(b, &far))
        std::puts(gk_error());
    std::printf("%c %g %c %g\n", near.kind, near.place.w, far.kind, far.place.y);
    particles_particle_1d_free(a);
    longer_particle_1d_free(b);
    particles_free(first);
    longer_free(second);
    gk_device_close(device);
}
