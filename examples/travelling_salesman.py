"""A travelling salesman's tour as a QUBO, with a unit for each city at each stop."""

import numpy as np

import rbfnet


def tour_qubo(distances, penalty):
    """Q for x[stop, city], flattened. `penalty` weighs a missing or second visit against the longest leg."""
    n = len(distances)
    same, other = np.eye(n), 1 - np.eye(n)
    # Every tour enters and leaves each city once, so an amount taken off all of a city's distances changes no
    # tour's rank. With each city's nearest legs about free, a low penalty holds, and annealing can cross it.
    shares = np.sort(distances, axis=1)[:, 1:3].mean(axis=1) / 2
    costs = (distances - shares[:, None] - shares) * other
    one_each = np.kron(same, other) + np.kron(other, same) - 2 * np.eye(n * n)
    return np.kron(np.roll(same, 1, axis=1), costs) + penalty * np.abs(costs).max() * one_each


def tour_length(distances, tour):
    return distances[tour, np.roll(tour, 1)].sum()


def shortest_tour(distances, n_sweeps=10_000, random_state=0):
    """The cities in order. The best tours come with the least penalty that holds, so several are tried."""
    n, tours = len(distances), []
    for penalty in 0.15 * 1.15 ** np.arange(20):
        net = rbfnet.Hopfield.from_qubo(tour_qubo(distances, penalty), random_state=random_state)
        visits = (net.minimize(n_sweeps) > 0).reshape(n, n)
        # A low energy does not prove that the constraints hold.
        if (visits.sum(axis=0) == 1).all() and (visits.sum(axis=1) == 1).all():
            tours.append(visits.argmax(axis=1))
        if len(tours) == 3:
            return min(tours, key=lambda tour: tour_length(distances, tour))
    raise RuntimeError("too few states were tours; raise n_sweeps")


if __name__ == "__main__":
    cities = np.random.default_rng(0).random((9, 2))
    distances = rbfnet.distances(cities, cities)
    tour = shortest_tour(distances)
    print("the tour", tour, "has length", tour_length(distances, tour))
