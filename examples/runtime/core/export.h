#pragma once

// Marks what libyardrt_core.so exports. The project compiles with -fvisibility=hidden.
#define YARDRT_EXPORT __attribute__((visibility("default")))
