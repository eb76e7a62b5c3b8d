/* A checkpoint: a model file with two more sections, which a reader of models skips. See docs/stored-files.md. */
#ifndef STO_IO_STORE_ONLINE_FILE_H
#define STO_IO_STORE_ONLINE_FILE_H

#include "io/store/container.h"
#include "linear/online/learner.h"

enum { STO_LEARNER_SECTION = 5, STO_STREAM_SECTION, STO_CHECKPOINT_SECTIONS };
extern const sto_file_format sto_checkpoint_format;

/* Starts `file` with the model and the learner, whose classes take these values. The caller ends the container. */
sto_status sto_checkpoint_begin(const sto_online *online, const sto_model *model, const sto_seen_class *classes,
                                sto_packer *file, sto_error *error);

#endif
