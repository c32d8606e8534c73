import math

from hypothesis import example, given
from hypothesis import strategies as st

from nodeforge.core.jit import kernel
from nodeforge.doom.model.geometry import Ray, binary_angle, side

LOW, HIGH = -(2**31), 2**31 - 1
fixed = st.integers(LOW, HIGH) | st.sampled_from([LOW, LOW + 1, HIGH - 1, HIGH])


@kernel
def compiled_side(ray, x, y):
    return side(ray, x, y)


@given(fixed, fixed, fixed, fixed, fixed, fixed)
@example(LOW, LOW, HIGH, HIGH - 1, HIGH - 1, HIGH - 2)  # the products differ by 1 in 2**64
@example(LOW, LOW, HIGH, HIGH, HIGH, LOW)  # the result overflows 64 bits
def test_the_side_test_agrees_with_unbounded_integers(x1, y1, x2, y2, x, y):
    product = (y2 - y1) * (x - x1) - (x2 - x1) * (y - y1)
    assert compiled_side(Ray(x1, y1, x2 - x1, y2 - y1), x, y) == (product > 0) - (product < 0)


def test_a_step_of_one_fraction_off_the_longest_diagonal_is_seen():
    ray = Ray(LOW + 1, LOW + 3, 2**32 - 6, 2**32 - 10)
    x, y = ray.x + ray.dx // 2, ray.y + ray.dy // 2
    assert [compiled_side(ray, x + step, y) for step in (-1, 0, 1)] == [-1, 0, 1]


@given(st.integers(-65535, 65535), st.integers(-65535, 65535))
def test_angles_match_the_library_arctangent(dx, dy):
    exact = math.atan2(dy, dx) * 32768 / math.pi
    assert abs((binary_angle(dx, dy) - exact + 32768) % 65536 - 32768) < 0.501
