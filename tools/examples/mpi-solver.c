// SPDX-License-Identifier: MIT
/*
 * Solves Poisson's equation on the unit square by conjugate gradients, with a
 * band of rows on each rank. It knows nothing of wavetap, and prints its own
 * count of MPI calls, summed over the ranks, to compare with a report.
 *
 *   wavetap record -- mpirun -n 2 mpi-solver [POINTS_PER_SIDE]
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define SIDE_DEFAULT 512
#define SIDE_MAX     16384
#define TOLERANCE    1e-8

#define CALLS(X)	  X(Init) X(Bcast) X(Irecv) X(Isend) X(Waitall) X(Allreduce) X(Reduce) X(Finalize)
#define CALL_NUMBER(name) CALL_##name,
#define CALL_NAME(name)	  "MPI_" #name,

enum { CALLS(CALL_NUMBER) CALL_COUNT };
static const char *const call_names[] = { CALLS(CALL_NAME) };
static long calls[CALL_COUNT];

#define COUNTED(name, ...) (calls[CALL_##name]++, MPI_##name(__VA_ARGS__))

enum { TAG_UPWARDS = 1, TAG_DOWNWARDS };

/* Each vector has a border: the neighbours' nearest rows, or the boundary's zeros. */
struct band {
	int side, first_row, rows;
	int above, below;
	double *solution, *residual, *direction, *product;
};

static double *row_of(const struct band *band, double *vector, int row)
{
	return vector + (size_t)(row + 1) * (band->side + 2) + 1;
}

static double *new_vector(const struct band *band)
{
	double *vector = calloc((size_t)(band->rows + 2) * (band->side + 2), sizeof(*vector));

	if (!vector) {
		perror("mpi-solver");
		MPI_Abort(MPI_COMM_WORLD, 1);
		exit(1);
	}
	return vector;
}

static double sum_over_ranks(double value)
{
	double sum;

	COUNTED(Allreduce, &value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return sum;
}

/* The five-point stencil on rows [@from, @to). Returns their part of direction . product. */
static double multiply_rows(const struct band *band, int from, int to)
{
	double sum = 0;

	for (int row = from; row < to; row++) {
		const double *above = row_of(band, band->direction, row - 1);
		const double *here = row_of(band, band->direction, row);
		const double *below = row_of(band, band->direction, row + 1);
		double *product = row_of(band, band->product, row);

		for (int i = 0; i < band->side; i++) {
			product[i] = 4 * here[i] - here[i - 1] - here[i + 1] - above[i] - below[i];
			sum += here[i] * product[i];
		}
	}
	return sum;
}

/* Works on the inner rows while the outer ones travel. */
static double multiply(const struct band *band)
{
	int side = band->side, last = band->rows - 1;
	double *direction = band->direction, sum;
	MPI_Request requests[4];
	MPI_Status statuses[4];

	COUNTED(Irecv, row_of(band, direction, -1), side, MPI_DOUBLE, band->above, TAG_DOWNWARDS,
		MPI_COMM_WORLD, &requests[0]);
	COUNTED(Irecv, row_of(band, direction, last + 1), side, MPI_DOUBLE, band->below,
		TAG_UPWARDS, MPI_COMM_WORLD, &requests[1]);
	COUNTED(Isend, row_of(band, direction, 0), side, MPI_DOUBLE, band->above, TAG_UPWARDS,
		MPI_COMM_WORLD, &requests[2]);
	COUNTED(Isend, row_of(band, direction, last), side, MPI_DOUBLE, band->below, TAG_DOWNWARDS,
		MPI_COMM_WORLD, &requests[3]);
	sum = multiply_rows(band, 1, last);
	COUNTED(Waitall, 4, requests, statuses);
	sum += multiply_rows(band, 0, 1);
	if (last)
		sum += multiply_rows(band, last, last + 1);
	return sum_over_ranks(sum);
}

/* Moves along the direction, and returns the squared norm of the new residual. */
static double advance(const struct band *band, double step)
{
	double sum = 0;

	for (int row = 0; row < band->rows; row++) {
		const double *direction = row_of(band, band->direction, row);
		const double *product = row_of(band, band->product, row);
		double *solution = row_of(band, band->solution, row);
		double *residual = row_of(band, band->residual, row);

		for (int i = 0; i < band->side; i++) {
			solution[i] += step * direction[i];
			residual[i] -= step * product[i];
			sum += residual[i] * residual[i];
		}
	}
	return sum_over_ranks(sum);
}

static void turn(const struct band *band, double kept)
{
	for (int row = 0; row < band->rows; row++) {
		const double *residual = row_of(band, band->residual, row);
		double *direction = row_of(band, band->direction, row);

		for (int i = 0; i < band->side; i++)
			direction[i] = residual[i] + kept * direction[i];
	}
}

/* Returns the number of iterations. The source is 1 everywhere. */
static int solve(const struct band *band)
{
	double spacing = 1.0 / (band->side + 1), first, norm, previous;
	int iterations = 0;

	for (int row = 0; row < band->rows; row++)
		for (int i = 0; i < band->side; i++)
			row_of(band, band->residual, row)[i] = spacing * spacing;
	first = previous = norm = advance(band, 0);
	for (; sqrt(norm / first) > TOLERANCE; iterations++) {
		turn(band, norm / previous);
		previous = norm;
		norm = advance(band, norm / multiply(band));
	}
	return iterations;
}

/* The solution's peak, which tends to 0.07367 as the grid gets finer. */
static double centre_of(const struct band *band)
{
	int middle = band->side / 2, row = middle - band->first_row;

	return sum_over_ranks(
		row >= 0 && row < band->rows ? row_of(band, band->solution, row)[middle] : 0);
}

static void run(int side, int rank, int ranks)
{
	struct band band = {
		.side = side,
		.first_row = side * rank / ranks,
		.rows = side * (rank + 1) / ranks - side * rank / ranks,
		.above = rank ? rank - 1 : MPI_PROC_NULL,
		.below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
	};
	double begin = MPI_Wtime(), centre;
	int iterations;

	band.solution = new_vector(&band);
	band.residual = new_vector(&band);
	band.direction = new_vector(&band);
	band.product = new_vector(&band);
	iterations = solve(&band);
	centre = centre_of(&band);
	if (!rank)
		printf("%d x %d points on %d ranks: %d iterations, centre %.6f\nsolved in %.4f s\n",
		       side, side, ranks, iterations, centre, MPI_Wtime() - begin);
	free(band.solution);
	free(band.residual);
	free(band.direction);
	free(band.product);
}

static void print_calls(int rank)
{
	long totals[CALL_COUNT];

	calls[CALL_Finalize]++; /* still to come */
	COUNTED(Reduce, calls, totals, CALL_COUNT, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
	for (int i = 0; !rank && i < CALL_COUNT; i++)
		printf("%-14s %ld\n", call_names[i], totals[i]);
}

/* Returns 0 for wrong usage. */
static int parse_side(int argc, char **argv, int ranks)
{
	char *end = NULL;
	long side = argc > 1 ? strtol(argv[1], &end, 10) : SIDE_DEFAULT;

	if (argc <= 2 && (!end || !*end) && side >= ranks && side <= SIDE_MAX)
		return (int)side;
	fprintf(stderr, "Usage: mpi-solver [POINTS_PER_SIDE], from %d to %d\n", ranks, SIDE_MAX);
	return 0;
}

int main(int argc, char **argv)
{
	int rank, ranks, side;

	COUNTED(Init, &argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	side = rank ? 0 : parse_side(argc, argv, ranks);
	COUNTED(Bcast, &side, 1, MPI_INT, 0, MPI_COMM_WORLD);
	if (side) {
		run(side, rank, ranks);
		print_calls(rank);
	}
	MPI_Finalize();
	return side ? 0 : 2;
}
