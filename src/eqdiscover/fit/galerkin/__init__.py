"""The joint fit of fields and equations in a plane, on the modes of a Gaussian process."""
