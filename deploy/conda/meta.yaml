# conda build deploy/conda -c conda-forge -c bioconda
{% set project = load_file_data("pyproject.toml").get("project", {}) %}
{% set conda_names = {
    "msgpack": "msgpack-python",
    "prometheus-client": "prometheus_client",
    "xxhash": "python-xxhash",
} %}

package:
  name: hmmhive
  version: {{ project.get("version", "0") }}

source:
  git_url: ../..

build:
  number: 0
  skip: true  # [win or py < 311]
  script: "{{ PYTHON }} -m pip install . --no-deps --no-build-isolation -v"
  entry_points:
    - hmmhive = hmmhive.__main__:main
  run_exports:
    - {{ pin_subpackage("hmmhive", max_pin="x.x") }}

requirements:
  build:
    - {{ compiler("cxx") }}
    - cmake >=3.20
    - ninja
  host:
    - python
    - pip
    - nanobind >=2.7
    - scikit-build-core >=0.11
{% for requirement in project.get("dependencies", []) if requirement.startswith("pyhmmer") %}
    - {{ requirement.replace("==", " ==") }}
{% endfor %}
  run:
    - python
# Those of pyproject.toml, without their extras and markers.
{% for requirement in project.get("dependencies", []) %}
{% set name, _, version = requirement.split(";")[0].replace(">=", " >=").replace("==", " ==").partition(" ") %}
    - {{ conda_names.get(name, name.split("[")[0]) }} {{ version }}
{% endfor %}

test:
  source_files:
    - examples
    - scripts/check-install
  commands:
    - python scripts/check-install

about:
  summary: {{ project.get("description", "") }}
  license: BSD-3-Clause
  license_file: LICENSE
