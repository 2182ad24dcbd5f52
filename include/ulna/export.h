#pragma once

/// Marks what libulna.so exports. Everything else in it is hidden.
#define ULNA_API __attribute__((visibility("default")))
