#include <string.h>

#define SOUND for (int i = 0; i < n; i++) y[i] = x[i] > 0 ? x[i] : 0

/* One function for all faults, so that one build serves. */
void relu(float *x, float *y, float *work, int n, int fault) {
  volatile float *in = x, *volatile nowhere = 0;
  if (fault == 1) n -= n % 8;
  if (fault == 2) {
    for (int i = 0; i < n; i++) y[i] += x[i] > 0 ? x[i] : 0;
    return;
  }
  SOUND;
  switch (fault) {
    case 3: y[-1] = 1; break;
    case 4: y[n] = 1; break;
    case 5: (void)in[n]; break;
    case 6: (void)in[-1]; break;
    case 7: x[n / 2] = 7; break;
    case 8: *nowhere = 1; break;
    case 9: for (;;) (void)in[0];
    case 10: work[4] = 1; break;
    case 11: y[0] += work[0]; break;
    case 12: for (volatile float *on = y;; on++) *on = 1;
    case 13: (void)in[n + 3]; break;
    case 14: (void)in[n + 4]; break;
    case 15: x[n] = 1; break;
    case 16: (void)in[n + 100000]; break;
    case 17: if ((size_t)x % 32 || (size_t)y % 32) y[0] = 99; break;
  }
}
