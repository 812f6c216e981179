import math
from array import array

import pytest

import yardrt


def wave(rows, columns):
    return [[math.sin(row * columns + i) for i in range(columns)] for row in range(rows)]


def flat(result):
    return result.cast("B").cast("f").tolist()


def test_add_reads_any_float32_buffer():
    every_other = memoryview(array("f", [1, 0, 2, 0]))[::2]
    assert yardrt.add(every_other, array("f", [10, 20])).tolist() == [11, 22]


def test_matmul_takes_its_own_result():
    product = yardrt.matmul([[1, 2], [3, 4]], [[5, 6], [7, 8]])
    assert product.tolist() == [[19, 22], [43, 50]]
    assert yardrt.matmul(product, [[1], [-1]]).tolist() == [[-3], [-7]]


def test_softmax_works_row_by_row():
    assert flat(yardrt.softmax([[0, math.log(3)], [1e4, 1e4]])) == pytest.approx(
        [0.25, 0.75, 0.5, 0.5]
    )


def test_an_exception_from_the_shared_library_reaches_python():
    with pytest.raises(ValueError, match="cannot multiply shapes 1x2 and 1x2"):
        yardrt.matmul([[1, 2]], [[1, 2]])


def test_bad_operands_are_refused():
    with pytest.raises(ValueError, match="rectangular"):
        yardrt.softmax([[1, 2], [3]])
    with pytest.raises(TypeError, match="float32"):
        yardrt.softmax(array("d", [1]))


@pytest.mark.skipif(yardrt.cuda_available(), reason="there is a GPU")
def test_asking_for_cuda_without_a_gpu_says_so():
    with pytest.raises(yardrt.CudaUnavailableError, match="needs an NVIDIA GPU"):
        yardrt.add([1], [2], device="cuda")


@pytest.mark.skipif(not yardrt.cuda_available(), reason="no GPU")
@pytest.mark.parametrize(
    ("operation", "shapes"),
    [
        (yardrt.add, [(301, 7), (301, 7)]),
        (yardrt.matmul, [(301, 7), (7, 5)]),
        (yardrt.softmax, [(301, 7)]),
    ],
)
def test_cuda_equals_cpu(operation, shapes):
    operands = [wave(*shape) for shape in shapes]
    expected = pytest.approx(flat(operation(*operands)), abs=1e-4)
    assert flat(operation(*operands, device="cuda")) == expected
