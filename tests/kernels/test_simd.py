import os
import subprocess
import sys

import numpy as np
import pytest

from potdenoise.kernels.precision import laid_out, supported
from potdenoise.kernels.simd import LANES, PANEL, multiply, panel

# Of the product of a row's length and a column's.
TOLERANCES = {"float32": 1e-6, "int16": 1e-4, "bfloat16": 2**-7}
FOR_ARM = r"""
import re, llvmlite.binding as llvm
from potdenoise.kernels.simd import multiply, panel
multiply(panel(1), panel(48), panel(1))
code = multiply.inspect_llvm(multiply.signatures[0])
code = re.sub(r"(tail )?call i8 @llvm.x86.atomic.*", "add i8 0, 0", code)  # counts references
llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine(opt=3)
module = llvm.parse_assembly(code)
module.triple, module.data_layout = machine.triple, str(machine.target_data)
print(machine.emit_assembly(module))
"""


def multiplied(weights, columns, precision):
    product = np.full((len(weights) + 1, PANEL), 7, np.float32)
    multiply(laid_out(weights, precision), columns, product[:-1])
    assert (product[-1] == 7).all()
    return product[:-1]


@pytest.mark.parametrize("precision", supported())
@pytest.mark.parametrize(("rows", "depth"), [(1, 1), (8, 16), (99, 101), (5, 0)])
def test_the_product_is_numpys_for_any_shape_and_any_scale_of_a_column(rng, rows, depth, precision):
    weights = rng.standard_normal((rows, depth), np.float32)
    scales = np.append(0, np.geomspace(1e-12, 1e12, PANEL - 1))
    columns = (rng.standard_normal((depth, PANEL)) * scales).astype(np.float32)
    lengths = np.outer(np.linalg.norm(weights, axis=1), np.linalg.norm(columns, axis=0))
    errors = multiplied(weights, columns, precision) - weights @ columns.astype(float)
    assert (np.abs(errors) <= TOLERANCES[precision] * lengths).all()


@pytest.mark.parametrize("precision", supported())
@pytest.mark.parametrize("depth", [1, 2, 576])
def test_no_sum_overflows_when_every_term_pulls_one_way(depth, precision):
    weights, columns = np.ones((1, depth), np.float32), -np.ones((depth, PANEL), np.float32)
    np.testing.assert_allclose(multiplied(weights, columns, precision), -depth, rtol=1e-3)


def test_on_arm_the_sums_are_vector_multiply_adds_that_stay_in_registers(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    call = [sys.executable, "-c", FOR_ARM]
    assembly = subprocess.check_output(call, env=environment, text=True)
    blocks = (block.partition("\tb.")[0] for block in assembly.split("\n.LBB"))
    loop = max(blocks, key=lambda block: block.count("fmla"))
    assert loop.count("fmla\tv") >= 24
    assert "[sp" not in loop
    assert "\tst" not in loop


def test_panels_are_aligned_zeros():
    for rows in range(1, 9):
        zeros = panel(rows)
        assert zeros.shape == (rows, PANEL)
        assert zeros.ctypes.data % (4 * LANES) == 0
        assert not zeros.any()
