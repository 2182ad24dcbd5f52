from .case import FLOAT, Case, Real, ints


def cases():
    for shape, size in (((3, 4, 8), [4, 8]), ((5, 11), [8, 8]), ((2, 2, 6, 3), [2, 16])):
        yield Case("RFFT2D", FLOAT, [Real(shape), ints(size)], outputs=["complex64"])
    yield Case("RFFT2D", FLOAT, [Real((3, 1, 400)), ints([1, 512])], outputs=["complex64"])
    for name in ("COMPLEX_ABS", "IMAG", "REAL"):
        yield Case(name, ("complex64",), [Real((3, 1, 7))], outputs=["float32"])
