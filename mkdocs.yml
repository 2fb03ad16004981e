site_name: cxarray
site_description: A drop-in for NumPy that fuses array programs and is fast on complex numbers.
use_directory_urls: false # The pages then open from disk too.

# It makes the home page from README.md, and reference/ from the installed package.
hooks: [tools/mkdocs_hooks.py]
watch: [README.md]

theme:
  name: material
  font: false
  features: [navigation.footer, navigation.sections, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true }

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - installation.md
      - numpy-differences.md
      - laziness.md
      - debugging.md
  - Guides:
      - devices.md
      - precision.md
      - indexing.md
      - gradients.md
      - dtypes.md
      - custom-kernels.md
      - interoperability.md
      - clusters.md
  - Library:
      - fft.md
      - linear-algebra.md
      - random.md
      - special-functions.md
      - recurrences.md
      - files.md
  - Measurements:
      - performance.md
      - gpu-costs.md
      - coverage.md
      - array-api.md
  - API reference:
      - Index: reference.md
      - reference/ndarray.md
      - reference/functions.md
      - reference/ufuncs.md
      - reference/extensions.md
      - reference/fft.md
      - reference/linalg.md
      - reference/random.md
      - reference/special.md
      - reference/emath.md
      - reference/testing.md
      - reference/lib.md
  - Development:
      - architecture.md
      - design-decisions.md
      - contributing.md
