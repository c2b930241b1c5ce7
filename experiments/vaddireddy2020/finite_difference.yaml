# The paper's stencils are of second order.
order: 2
