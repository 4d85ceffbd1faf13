/*
 * Times svm_train alone, without start-up or reading.
 *
 * Input: type, C, gamma, epsilon, nu, tolerance, samples, features and repeats; then, for each window, its
 * samples and one probe, each as an answer followed by its features.
 * Output, for each window: the seconds of the fastest fit, with or without shrinking, and the probe's prediction.
 */
#include <libsvm/svm.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

static void quiet(const char *message) { (void)message; }

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(void) {
	struct svm_parameter settings = {.kernel_type = RBF, .cache_size = 100};
	int samples, features, repeats;
	if (scanf("%d %lf %lf %lf %lf %lf %d %d %d", &settings.svm_type, &settings.C, &settings.gamma, &settings.p,
	          &settings.nu, &settings.eps, &samples, &features, &repeats) != 9)
		return 1;
	svm_set_print_string_function(quiet);

	double y[samples + 1];
	struct svm_node nodes[samples + 1][features + 1], *x[samples + 1];
	struct svm_problem problem = {.l = samples, .y = y, .x = x};
	for (;;) {
		for (int i = 0; i <= samples; i++) {
			if (scanf("%lf", &y[i]) != 1)
				return i != 0;
			x[i] = nodes[i];
			for (int f = 0; f < features; f++) {
				x[i][f].index = f + 1;
				if (scanf("%lf", &x[i][f].value) != 1)
					return 1;
			}
			x[i][features].index = -1;
		}

		double fastest = INFINITY, prediction = 0;
		for (int run = 0; run < 2 * repeats; run++) {
			settings.shrinking = run % 2;
			double began = now();
			struct svm_model *model = svm_train(&problem, &settings);
			fastest = fmin(fastest, now() - began);
			prediction = svm_predict(model, x[samples]);
			svm_free_and_destroy_model(&model);
		}
		printf("%.9f %.17g\n", fastest, prediction);
	}
}
