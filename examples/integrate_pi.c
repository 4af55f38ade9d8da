/* Integrates 4 / (1 + x^2) from 0 to 1. Each rank sums its share of the slices.
 *
 *   cc integrate_pi.c $(pkg-config --cflags --libs rankfold) \
 *      -Wl,-rpath,$(pkg-config --variable=libdir rankfold) -o integrate_pi
 *   rankfold run -n 4 -- ./integrate_pi
 */
#include <rankfold/rankfold.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rf_status status) {
  if (status == RF_OK) return;
  fprintf(stderr, "%s: %s\n", rf_status_name(status), rf_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  rf_comm* comm = NULL;
  check(rf_comm_create_from_env(NULL, &comm));
  const int rank = rf_comm_rank(comm);
  const int size = rf_comm_size(comm);

  const int slices = 1000000;
  double area = 0;
  for (int slice = rank; slice < slices; slice += size) {
    const double x = (slice + 0.5) / slices;
    area += 4 / (1 + x * x) / slices;
  }
  check(rf_all_reduce(comm, &area, &area, 1, RF_F64, RF_SUM, NULL));
  if (rank == 0) printf("%d ranks: pi = %.10f\n", size, area);

  check(rf_comm_finalize(comm));
  rf_comm_destroy(comm);
  return EXIT_SUCCESS;
}
