"""Small physics programs that run unchanged on NumPy or cxarray.

Call ``run(xp, dtype, size)``, then ``check(results, dtype)``. ``dtype`` is "complex64"
or "complex128"; ``size`` is "small", "full" or "tenfold". Random inputs are made on the
host and cached, so time the second call, and include ``np.asarray`` of every result in
the time. Each check tests a closed form or a conservation law, and the results' dtypes.
"""

from collections.abc import Callable
from typing import NamedTuple

from programs.amplitude_analysis import amplitude_analysis, check_amplitude_analysis
from programs.diffraction import check_diffraction, diffraction
from programs.jaynes_cummings import check_jaynes_cummings, jaynes_cummings
from programs.lattice_qcd import check_lattice_qcd, lattice_qcd
from programs.lru_scan import check_lru_scan, lru_scan
from programs.nufft import check_nufft, nufft
from programs.split_step import check_split_step, split_step
from programs.structure_factor import check_structure_factor, structure_factor
from programs.support import Namespace, Results


class Program(NamedTuple):
    run: Callable[[Namespace, str, str], Results]
    check: Callable[[Results, str], None]
    target: float  # The speed-up over NumPy that cxarray aims for, at full size.


PROGRAMS = {
    "diffraction": Program(diffraction, check_diffraction, 4),
    "structure_factor": Program(structure_factor, check_structure_factor, 15),
    "amplitude_analysis": Program(amplitude_analysis, check_amplitude_analysis, 3),
    "lattice_qcd": Program(lattice_qcd, check_lattice_qcd, 4),
    "jaynes_cummings": Program(jaynes_cummings, check_jaynes_cummings, 1),
    "lru_scan": Program(lru_scan, check_lru_scan, 2.5),
    "nufft": Program(nufft, check_nufft, 4),
    "split_step": Program(split_step, check_split_step, 2.5),
}
