// CUDA's error codes, and the message that says what went wrong.
#pragma once

#include <stdarg.h>

#define OPTEST_ERRORS(X)                                                                  \
  X(cudaSuccess, 0, "no error")                                                           \
  X(cudaErrorInvalidValue, 1, "invalid argument")                                         \
  X(cudaErrorMemoryAllocation, 2, "out of memory")                                        \
  X(cudaErrorInitializationError, 3, "initialization error")                              \
  X(cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                   \
  X(cudaErrorInvalidDevicePointer, 17, "invalid device pointer")                          \
  X(cudaErrorInvalidDeviceFunction, 98, "invalid device function")                        \
  X(cudaErrorNoDevice, 100, "no CUDA-capable device is detected")                         \
  X(cudaErrorInvalidDevice, 101, "invalid device ordinal")                                \
  X(cudaErrorNotReady, 600, "device not ready")                                           \
  X(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered")             \
  X(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch")        \
  X(cudaErrorAssert, 710, "device-side assert triggered")                                 \
  X(cudaErrorMisalignedAddress, 716, "misaligned address")                                \
  X(cudaErrorLaunchFailure, 719, "unspecified launch failure")                            \
  X(cudaErrorNotSupported, 801, "operation not supported")                                \
  X(cudaErrorUnknown, 999, "unknown error")

#define OPTEST_ENUMERATOR(name, code, text) name = code,
enum cudaError { OPTEST_ERRORS(OPTEST_ENUMERATOR) };
typedef cudaError cudaError_t;

inline const char* cudaGetErrorName(cudaError_t error) {
#define OPTEST_NAME(name, code, text) if (error == name) return #name;
  OPTEST_ERRORS(OPTEST_NAME)
  return "unrecognized error code";
}

inline const char* cudaGetErrorString(cudaError_t error) {
#define OPTEST_TEXT(name, code, text) if (error == name) return text;
  OPTEST_ERRORS(OPTEST_TEXT)
  return "unrecognized error code";
}

namespace optest_cuda {

struct Errors {
  cudaError_t last;    // cleared by cudaGetLastError
  cudaError_t sticky;  // a kernel failed: as on a GPU, no later one runs
  char message[1024];  // the first thing that went wrong
  char taken[1024];    // the copy that the harness was last handed

  // A launcher that checks for errors often calls exit(), and the cause must not be lost.
  ~Errors() {
    if (*message) fprintf(stderr, "CUDA emulation: %s\n", message);
  }
};
inline Errors errors;

__attribute__((cold, format(printf, 2, 3)))
inline cudaError_t report(cudaError_t code, const char* format, ...) {
  if (!*errors.message) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(errors.message, sizeof errors.message, format, arguments);
    va_end(arguments);
  }
  return errors.last = code;
}

}  // namespace optest_cuda

inline cudaError_t cudaPeekAtLastError() {
  return optest_cuda::errors.sticky ? optest_cuda::errors.sticky : optest_cuda::errors.last;
}

inline cudaError_t cudaGetLastError() {
  cudaError_t error = cudaPeekAtLastError();
  optest_cuda::errors.last = cudaSuccess;
  return error;
}
