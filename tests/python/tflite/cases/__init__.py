"""Uses of each operator that LiteRT's reference kernels can judge, a file for each family."""

from . import elementwise, image, index, layout, linear, reduction, scatter, shape, signal, window

FAMILIES = (elementwise, image, index, layout, linear, reduction, scatter, shape, signal, window)
CASES = [case for family in FAMILIES for case in family.cases()]
