/* Stands in for libcuda.so.1. One address is device memory, and any other is unknown to it. */

/* NOLINTNEXTLINE(readability-identifier-naming) */
int cuPointerGetAttribute(void* value, int attribute, unsigned long long pointer) {
  if (attribute != 2 || pointer != 0x7000) return 1;
  *(unsigned*)value = 2;
  return 0;
}
