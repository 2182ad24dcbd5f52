"""Uses of each operator that LiteRT's reference kernels can judge, a file for each family."""

from . import elementwise, image, index, layout, linear, reduction, shape, signal

FAMILIES = (elementwise, image, index, layout, linear, reduction, shape, signal)
CASES = [case for family in FAMILIES for case in family.cases()]
