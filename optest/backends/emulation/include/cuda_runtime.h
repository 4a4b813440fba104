// All that nvcc makes visible in a .cu file without an #include.
#pragma once

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>
#include <type_traits>
#include <utility>

#include "emulator/language.h"
#include "emulator/vectors.h"
#include "emulator/errors.h"
#include "emulator/fiber.h"
#include "emulator/scheduler.h"
#include "emulator/memory.h"
#include "emulator/launch.h"
#include "emulator/races.h"
#include "emulator/barriers.h"
#include "emulator/warp.h"
#include "emulator/atomics.h"
#include "emulator/bits.h"
#include "emulator/rounding.h"
#include "emulator/arithmetic.h"
#include "emulator/host_memory.h"
#include "emulator/host_device.h"
#include "emulator/exports.h"
