/* Trains a network with one hidden layer on Fashion-MNIST (Xiao, Rasul and Vollgraf), with Adam from sto_optimizer.
 *
 *     example_network [FOLDER [IMAGES_TO_TRAIN_ON [ACCURACY_TO_REACH]]]
 *
 * Debian's dataset-fashion-mnist puts the data in the default folder. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "stochopt.h"

enum { PIXELS = 784, HIDDEN = 64, CLASSES = 10, TRAINING = 60000, TESTING = 10000, BATCH = 50, NO_DATA = 77 };

typedef struct network {
    float w1[PIXELS][HIDDEN], b1[HIDDEN], w2[CLASSES][HIDDEN], b2[CLASSES];
} network;

static network net, gradient;
static unsigned char images[TRAINING + TESTING][PIXELS], labels[TRAINING + TESTING];

static bool read_part(const char *folder, const char *name, int header, void *target, int bytes) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-ubyte.gz", folder, name);
    gzFile file = gzopen(path, "rb");
    const bool whole =
        file && gzseek(file, header, SEEK_SET) == header && gzread(file, target, (unsigned)bytes) == bytes;
    if (file) gzclose(file);
    if (!whole) fprintf(stderr, "cannot read %s\n", path);
    return whole;
}

static void add(float *restrict y, float a, const float *restrict x) {
    for (int h = 0; h < HIDDEN; h++) y[h] += a * x[h];
}

/* Returns the likeliest class. */
static int forward(int image, float *hidden, float *scores) {
    for (int h = 0; h < HIDDEN; h++) hidden[h] = net.b1[h];
    for (int p = 0; p < PIXELS; p++) {
        if (images[image][p]) add(hidden, images[image][p] / 255.0F, net.w1[p]);
    }
    for (int h = 0; h < HIDDEN; h++) hidden[h] = hidden[h] > 0 ? hidden[h] : 0;
    int best = 0;
    for (int c = 0; c < CLASSES; c++) {
        scores[c] = net.b2[c];
        for (int h = 0; h < HIDDEN; h++) scores[c] += net.w2[c][h] * hidden[h];
        if (scores[c] > scores[best]) best = c;
    }
    return best;
}

/* Adds the gradient of one image's cross-entropy. */
static void backward(int image) {
    float hidden[HIDDEN], scores[CLASSES], back[HIDDEN] = {}, total = 0;
    const float top = scores[forward(image, hidden, scores)];
    for (int c = 0; c < CLASSES; c++) total += expf(scores[c] - top);
    for (int c = 0; c < CLASSES; c++) {
        const float slope = expf(scores[c] - top) / total - (float)(c == labels[image]);
        gradient.b2[c] += slope;
        add(gradient.w2[c], slope, hidden);
        add(back, slope, net.w2[c]);
    }
    for (int h = 0; h < HIDDEN; h++) back[h] = hidden[h] > 0 ? back[h] : 0;
    add(gradient.b1, 1, back);
    for (int p = 0; p < PIXELS; p++) {
        if (images[image][p]) add(gradient.w1[p], images[image][p] / 255.0F, back);
    }
}

static sto_status train(long steps, sto_error *error) {
    sto_settings *settings = nullptr;
    sto_optimizer *optimizer = nullptr;
    bool failed = sto_settings_new(&settings, error) || sto_settings_set(settings, "solver", "adam", error) ||
                  sto_settings_set_number(settings, "step", 0.005, error) ||
                  sto_settings_set(settings, "schedule", "cosine", error) ||
                  sto_settings_set_number(settings, "decay_steps", (double)steps, error) ||
                  sto_settings_set_number(settings, "gradient_scale", 1.0 / BATCH, error) ||
                  sto_settings_set(settings, "zero_gradient", "true", error) ||
                  sto_optimizer_new(settings, &optimizer, error);
    /* All the layers lie in one struct, so they are one tensor. */
    sto_tensor tensor = {
        .type = STO_FLOAT32, .size = sizeof net / sizeof(float), .values = &net, .gradient = &gradient};
    for (long step = 0; step < steps && !failed; step++) {
        for (int i = 0; i < BATCH; i++) backward((int)((step * BATCH + i) % TRAINING));
        failed = sto_optimizer_step(optimizer, &tensor, 1, nullptr, error);
    }
    sto_optimizer_free(optimizer);
    sto_settings_free(settings);
    return failed ? error->status : STO_OK;
}

int main(int argc, char **argv) {
    const char *folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
    const long visits = argc > 2 ? strtol(argv[2], nullptr, 10) : 5L * TRAINING;
    const double goal = argc > 3 ? strtod(argv[3], nullptr) : 0.85;
    if (!read_part(folder, "train-images-idx3", 16, images, TRAINING * PIXELS) ||
        !read_part(folder, "train-labels-idx1", 8, labels, TRAINING) ||
        !read_part(folder, "t10k-images-idx3", 16, images + TRAINING, TESTING * PIXELS) ||
        !read_part(folder, "t10k-labels-idx1", 8, labels + TRAINING, TESTING)) {
        return NO_DATA;
    }
    for (int h = 0; h < HIDDEN; h++) {
        for (int p = 0; p < PIXELS; p++) net.w1[p][h] = (float)(0.16 * (drand48() - 0.5));
        for (int c = 0; c < CLASSES; c++) net.w2[c][h] = (float)(0.5 * (drand48() - 0.5));
    }
    sto_error error;
    if (train(visits / BATCH, &error) != STO_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    int right = 0;
    for (int image = TRAINING; image < TRAINING + TESTING; image++) {
        float hidden[HIDDEN], scores[CLASSES];
        right += forward(image, hidden, scores) == labels[image];
    }
    printf("test accuracy: %.2f%%\n", 100.0 * right / TESTING);
    return right > goal * TESTING ? 0 : 1;
}
