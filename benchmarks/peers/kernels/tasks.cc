// The three functions that ISPC's launch needs, on OpenMP. A launch has finished when it returns.
#include <omp.h>

#include <cstdint>
#include <cstdlib>

using Task = void(void *data, int thread, int threads, int task, int tasks, int x, int y, int z, int xs, int ys, int zs);

extern "C" {

// The one block serves every launch, since they neither nest nor overlap.
void *ISPCAlloc(void **, int64_t size, int32_t) {
  alignas(128) static char arguments[1024];
  if (size > static_cast<int64_t>(sizeof arguments)) std::abort();
  return arguments;
}

void ISPCLaunch(void **, Task *task, void *data, int tasks, int, int) {
#pragma omp parallel for
  for (int i = 0; i < tasks; i++) task(data, omp_get_thread_num(), omp_get_num_threads(), i, tasks, i, 0, 0, tasks, 1, 1);
}

void ISPCSync(void *) {}

}  // extern "C"
