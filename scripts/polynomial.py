"""The classic lessons of regression, on polynomials fitted to a few noisy samples of a sine.

python scripts/polynomial.py -o polynomial.png
"""

import argparse

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sysid.arrays import Array
from sysid.regression import bayes, cross_validate, least_squares, ridge

NOISE = 0.25
DEGREE = 9
GRID = np.linspace(-1, 1, 201)
TRUTH = np.sin(np.pi * GRID)
STRENGTHS = np.logspace(-8, 3, 34)


def features(x: Array, degree: int = DEGREE) -> Array:
    return np.vander(x, degree + 1, increasing=True)


def measure(x: Array, rng: np.random.Generator) -> Array:
    return np.sin(np.pi * x) + NOISE * rng.standard_normal(len(x))


def show_data(axes: Axes, x: Array, y: Array, title: str) -> None:
    axes.plot(GRID, TRUTH, "k--", linewidth=1, label="truth")
    axes.plot(x, y, "ko", markersize=4)
    axes.set(title=title, xlabel="x", ylabel="y", ylim=(-2.2, 2.2), xticks=[-1, 0, 1])


def fits(axes: Axes, x: Array, y: Array) -> None:
    for degree in (1, 3, DEGREE):
        axes.plot(GRID, features(GRID, degree) @ least_squares(features(x, degree), y).mean, label=f"degree {degree}")
    show_data(axes, x, y, "Least squares underfits, then overfits")


def errors_by_degree(axes: Axes, x: Array, y: Array) -> None:
    squares = []
    for degree in range(DEGREE + 1):
        phi = features(x, degree)
        weights = least_squares(phi, y).mean
        new = np.mean((features(GRID, degree) @ weights - TRUTH) ** 2) + NOISE**2
        squares.append((np.mean((phi @ weights - y) ** 2), new, cross_validate(phi, y)))
    axes.semilogy(np.sqrt(squares), "o-", label=["training", "new data", "leave-one-out"])
    axes.axhline(NOISE, color="k", linestyle=":", label="noise")
    axes.set(title="Only held-out error shows it", xlabel="degree", ylabel="RMS error")


def ridge_path(axes: Axes, x: Array, y: Array) -> None:
    axes.semilogx(STRENGTHS, [ridge(features(x), y, strength=strength).mean[1:] for strength in STRENGTHS])
    axes.axvline(ridge(features(x), y).strength, color="k", linestyle=":", label="chosen by leave-one-out")
    axes.set_yscale("symlog")
    axes.set(title=f"Ridge shrinks the weights of degree {DEGREE}", xlabel="λ", ylabel="weight")


def bias_and_variance(axes: Axes, x: Array, rng: np.random.Generator) -> None:
    repeats = [measure(x, rng) for _ in range(60)]
    weights = np.array([[ridge(features(x), y, strength=strength).mean for y in repeats] for strength in STRENGTHS])
    curves = weights @ features(GRID).T  # (strengths, repeats, grid)
    bias, variance = np.mean((curves.mean(axis=1) - TRUTH) ** 2, axis=1), curves.var(axis=1).mean(axis=1)
    axes.loglog(STRENGTHS, np.column_stack([bias, variance, bias + variance]), label=["bias²", "variance", "sum"])
    axes.set(title=f"Bias against variance, over {len(repeats)} data sets", xlabel="λ", ylabel="mean squared error")


def posterior(left: Axes, right: Axes, x: Array, y: Array) -> None:
    fit = bayes(features(x), y, prior_covariance=np.eye(DEGREE + 1))
    curves = left.plot(GRID, features(GRID) @ fit.sample(25, seed=0).T, color="C0", alpha=0.3, linewidth=1)
    curves[0].set_label("samples")
    show_data(left, x, y, "The posterior holds many curves")
    for noise, label in ((True, "95% of measurements"), (False, "95% for the curve")):
        mean, std = fit.predict(features(GRID), noise=noise)
        right.fill_between(
            GRID, mean - 1.96 * std, mean + 1.96 * std, color="C0", alpha=0.35 - 0.2 * noise, label=label
        )
    right.plot(GRID, mean, label="mean")
    show_data(right, x, y, "Its band widens away from the data")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", default="polynomial.png")
    output = parser.parse_args().output
    rng = np.random.default_rng(1)
    x = np.linspace(-1, 1, 11)
    y = measure(x, rng)
    figure = Figure(figsize=(14, 8), layout="constrained")
    panels = figure.subplots(2, 3).T.ravel()
    fits(panels[0], x, y)
    errors_by_degree(panels[1], x, y)
    ridge_path(panels[2], x, y)
    bias_and_variance(panels[3], x, rng)
    posterior(panels[4], panels[5], x[x < 0.6], y[x < 0.6])
    for axes in panels:
        axes.legend(fontsize="small")
    figure.savefig(output, dpi=110)
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
