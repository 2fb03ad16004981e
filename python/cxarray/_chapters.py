"""The chapters that load together, when the first name of any of them is asked for.

`import cxarray` loads only what the array type needs, and the commonest functions.
"""

# ruff: noqa: F403

from cxarray._bits import *
from cxarray._covariance import *
from cxarray._custom_dtypes import *
from cxarray._differences import *
from cxarray._einsum import *
from cxarray._files import *
from cxarray._functional import *
from cxarray._histograms import *
from cxarray._importing import *
from cxarray._index_helpers import *
from cxarray._index_tricks import *
from cxarray._metal_kernel import *
from cxarray._nan_functions import *
from cxarray._padding import *
from cxarray._polynomials import *
from cxarray._quantiles import *
from cxarray._recurrences import *
from cxarray._sets import *
from cxarray._signals import *
from cxarray._splitting import *
from cxarray._text_files import *
from cxarray._transforms import *
from cxarray._windows import *
