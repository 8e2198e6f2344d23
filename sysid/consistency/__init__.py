"""From a Posterior's base parameters to the masses, lengths and inertias of a physically consistent arm.

`physical.consistent_arm` is the way in. It poses the problem (`nearest_arm`) in the `coordinates` of the links, with a
`nominal_prior` and what is `given`; solves it (`interior_point`); and reads the `link_estimates`, the `misfit` and the
`advice` from the posterior around the solution (`laplace`).
"""
