#define LIMIT 0.f
