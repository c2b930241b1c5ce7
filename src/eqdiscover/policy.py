"""The shared thresholds that decide terms and verdicts, each with its reason.

Evidence is in chi-squared, that is -2 log likelihood. A share is a root mean square, over that of
the left side unless it says otherwise.
"""

import math

# What a model costs, in terms. These are its prior odds: each unit is one price less likely.

# A derivative or a factor more. It breaks ties, towards the lower order and the lower degree.
SIZE_COST = 0.06
# A term from outside the library was picked from some thirty times as many, and 2 log 30 is about
# this much of a price. Laws with several are rarer still, so each further one counts it once more.
OUTSIDE_COST = 0.5
# A term that another equation already has was picked from ten times fewer.
REPEAT_SAVING = 0.3
# A constant inside a term is one more unknown, but brings no further choice of term.
CONSTANT_COST = 0.6
# That a term varies, and with what, is a choice among as many as a further term is. The freedom of
# its function is charged apart from this, in the evidence.
VARYING_COST = 1.0


def price(choices: int) -> float:
    """The evidence that a term must bring.

    The best of n useless terms gains about 2 log n by chance (Donoho and Johnstone, 1994), and 9
    more in one run of 500. The 4 allows for the search's several steps where n is small.
    """
    return 2 * math.log(choices + 4) + 9


# Of two models with as many terms, the dearer needs odds of about 7 to 1.
TIE_MARGIN = 4.0
# Evidence this far under the price is a hint, and a chosen term is proven from this far over it.
# Chance reaches the first in about one run of 40, and the second in one of 50,000.
HINT_MARGIN, PROOF_MARGIN = 5.0, 9.0

# A discrepancy does not average out, so more or better readings are no reason for more terms.
# Against one, a term must cut its square by this ratio,
SYSTEMATIC_RATIO = 3.0
# or else make this share of all that the terms explain, where that is little.
WORTHWHILE_SHARE = 0.15

# The estimate of a variance from differences may be this many times too small.
NOISE_MARGIN = 1.25
# A numerical error is known only by comparing two schemes, so the true one may be three times that.
ERROR_MARGIN = 3.0**2
# No instrument or simulation is assumed to be better than this share. A smaller misfit counts as
# explained, and a smaller term is kept only if it alone cuts the residual by the decisive ratio.
RESOLUTION, DECISIVE_RATIO = 1e-3, 10.0
# The same for a field that is fitted on a mesh in space, whose cells are coarser than a grid's.
MESH_RESOLUTION = 4e-3
# A misfit under this share is the rounding of the numbers in a file.
EXACT = 1e-6
# A part of an error model is one variance, and no choice among many, so it costs half a term.
# Chance gains that much in about one run of 400.
ERROR_PART_PRICE = 8.0
# A mesh's own error acts like process noise, so a joint fit needs this much to prove that real.
PROCESS_NOISE_PRICE = 15.0
# An equation whose short waves grow without bound, as in backward diffusion, is this unlikely.
ILL_POSED_PRICE = 30.0
# A blur is slight up to this width in cells, and then changes an equation by under this share.
WIDEST_BLUR, BLUR_SHARE = 3.0, 0.15
# The chance at which a pattern in the residual is real. Some tens of patterns are tried.
FALSE_ALARM = 5e-5
# A formula fits as well as a free function unless a true one would lose so much only this often.
FORMULA_CHANCE = 0.02

# A rival has odds of at least 1 in 30. That margin shrinks to nothing at this many more terms.
RIVAL_MARGIN, RIVAL_EXTRA_TERMS = 7.0, 2
# One with terms from outside the library must also differ by this share, somewhere within this much
# of each symbol's range beyond the data.
DISTINCT, BEYOND = 0.05, 0.5

# Formulas with more fitted constants inside than this are too many to search for a table's rivals.
# Only a misfit under this share, which no approximation reaches, then singles one out.
MOST_FREEDOM, UNROUNDED = 1, 1e-9

# A constant may be rounded from this many standard deviations, and to 1 or -1, which depend on
# the units, only from within this distance.
ROUNDING_STDS, NEAR = 3.0, 0.02

# A written constant is left open by the data if it is under this many standard deviations from 0.
DETERMINED = 2.0

# Where a further term of this share would not reach its price, no equation is `supported`.
BLIND_SHARE = 0.07
# An equation predicts if what it leaves beyond the noise is under this share: it then explains
# three quarters of the variance.
UNEXPLAINED = 0.5
# Between its readings a fitted field must be known to this share of its spread.
UNKNOWN_FIELD = 0.1
# A velocity counts as incompressible if its divergence is under this share of that sum's parts. A
# planar measurement of a real flow leaves about as much, and unrelated fields leave all of it.
INCOMPRESSIBLE = 0.15
# A simulation follows the data if they differ, beyond the noise, by under this share of its spread.
FOLLOWS = 0.1
