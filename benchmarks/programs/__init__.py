"""Small physics programs that run unchanged on NumPy or cxarray.

Call ``run(xp, dtype, size)``, then ``check(results, dtype)``. ``dtype`` is "complex64"
or "complex128"; ``size`` is "small" or "full". Random inputs are made on the host and
cached, so time the second call, and include ``np.asarray`` of every result in the time.
Each check tests a closed form or a conservation law, and the dtype of the results.
"""

from collections.abc import Callable
from typing import NamedTuple

from programs.amplitude_analysis import amplitude_analysis, check_amplitude_analysis
from programs.lru_scan import check_lru_scan, lru_scan
from programs.structure_factor import check_structure_factor, structure_factor
from programs.support import Namespace, Results


class Program(NamedTuple):
    run: Callable[[Namespace, str, str], Results]
    check: Callable[[Results, str], None]


PROGRAMS = {
    "structure_factor": Program(structure_factor, check_structure_factor),
    "amplitude_analysis": Program(amplitude_analysis, check_amplitude_analysis),
    "lru_scan": Program(lru_scan, check_lru_scan),
}
